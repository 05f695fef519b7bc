"""Which requests wait for which, with a stand-in for Django that blocks until it is told."""

import asyncio
import json
import threading
import time
from io import BytesIO

import pytest

from runhold.serve import scheduler as scheduling
from runhold.serve.hearing import UNUSED, WebPulse

pytestmark = pytest.mark.one_pass

CHECKPOINT, HEARTBEAT = "/api/v1/runs/1/checkpoints", "/api/v1/runs/1/heartbeat"
NOTE_BYTES = 300_000


class Server:
    """Requests whose query is `slow` hold their thread until `finish` is set."""

    def __init__(self):
        self.finish, self.seen, self.heard_until = threading.Event(), [], [UNUSED]
        self.scheduler = scheduling.Scheduler(self.django, WebPulse(self.heard_until, 0))

    def django(self, environ, start_response):
        self.seen.append(environ)
        if environ["QUERY_STRING"] == "slow":
            self.finish.wait()
        start_response("200 OK", [])
        return []

    def send(self, path, token="healthy", length=0, query="", **headers):
        environ = {
            "REQUEST_METHOD": "POST",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_LENGTH": str(length),
            "HTTP_AUTHORIZATION": token,
            "wsgi.input": BytesIO(),
        }
        return asyncio.create_task(self._answer(environ | headers))

    async def _answer(self, environ):
        reply = await self.scheduler.answer(environ)
        with reply.body:
            return reply.status, dict(reply.headers), reply.body.read()

    async def answers(self, path, **options):
        status, _, _ = await self.send(path, **options)
        return status == 200

    async def is_behind(self):
        """Whether the next two reports to the pulse stay behind the present."""
        now = time.monotonic()
        await asyncio.sleep(scheduling.REPORT_SECONDS * 3)
        return self.heard_until[0] < now


@pytest.fixture
def play(monkeypatch):
    monkeypatch.setattr(scheduling, "REPORT_SECONDS", 0.01)
    monkeypatch.setattr(scheduling, "KEEP_ALIVE_SECONDS", 0.01)
    monkeypatch.setattr("runhold.serve.thread_pool.OVERTAKE_AFTER_SECONDS", 0.01)

    async def with_a_server(story):
        server = Server()
        try:
            async with asyncio.timeout(20):
                await story(server)
        finally:
            server.finish.set()

    return lambda story: asyncio.run(with_a_server(story))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


@pytest.mark.parametrize("length", [100, NOTE_BYTES])
def test_one_agent_cannot_fill_the_threads(play, length):
    async def story(server):
        heavy = [server.send(CHECKPOINT, "heavy", length, "slow") for _ in range(12)]
        await until(lambda: server.seen)
        assert await server.answers(CHECKPOINT, length=length)
        # Nor can it keep the sweep from finding dead runs.
        while await server.is_behind():
            pass
        assert not any(request.done() for request in heavy)

    play(story)


@pytest.mark.parametrize("path", [HEARTBEAT, "/api/v1/messages", "/hooks/secret", "/readyz"])
def test_heartbeats_and_health_checks_wait_for_no_other_work(play, path):
    async def story(server):
        for number in range(8):
            server.send(CHECKPOINT, number, 100, "slow")
            server.send(CHECKPOINT, number, NOTE_BYTES, "slow")
            server.send(f"/hooks/{number}", None, NOTE_BYTES, "slow")
            server.send("/admin/", query="slow")
        await until(lambda: len(server.seen) >= 10)
        assert await server.answers(path, length=50)

    play(story)


@pytest.mark.parametrize(
    ("path", "length", "agents"),
    [(HEARTBEAT, 0, 1), (CHECKPOINT, 100, 8), (CHECKPOINT, NOTE_BYTES, 3)],
    ids=["a stuck heartbeat", "every thread busy", "every thread for large bodies busy"],
)
def test_the_pulse_learns_that_agents_are_kept_waiting(play, path, length, agents):
    async def story(server):
        waiting = [server.send(path, number, length, "slow") for number in range(agents)]
        await until(
            lambda: server.heard_until[0] and time.monotonic() > server.heard_until[0] + 0.2
        )
        assert await server.is_behind()
        server.finish.set()
        await asyncio.gather(*waiting)
        now = time.monotonic()
        await until(lambda: server.heard_until[0] > now)

    play(story)


def test_a_worker_that_waits_for_our_reply_is_not_silent(play):
    async def story(server):
        lease = {"HTTP_RUNHOLD_LEASE": "lease", "HTTP_IDEMPOTENCY_KEY": "key"}
        write = server.send(CHECKPOINT, "heavy", NOTE_BYTES, "slow", **lease)
        await until(lambda: len(server.seen) >= 3)
        heartbeat = server.seen[-1]
        assert heartbeat["PATH_INFO"] == HEARTBEAT
        assert heartbeat["HTTP_AUTHORIZATION"] == "heavy"
        assert heartbeat["HTTP_RUNHOLD_LEASE"] == "lease"
        assert not heartbeat["HTTP_IDEMPOTENCY_KEY"]
        server.finish.set()
        await write
        await asyncio.sleep(0.05)
        count = len(server.seen)
        await asyncio.sleep(0.05)
        assert len(server.seen) == count

    play(story)


@pytest.mark.parametrize("tokens", [["a", "a"], ["a", "b", "c"]], ids=["one agent", "several"])
def test_a_request_that_waits_too_long_is_refused_and_never_done(play, tokens):
    async def story(server):
        server.scheduler.large_bodies.longest_wait = 0.3
        *taken, refused = [server.send(CHECKPOINT, name, NOTE_BYTES, "slow") for name in tokens]
        status, headers, body = await refused
        assert (status, json.loads(body)["code"]) == (503, "unavailable")
        assert headers["Retry-After"]
        server.finish.set()
        await asyncio.gather(*taken)
        assert await server.answers(CHECKPOINT, length=NOTE_BYTES)
        assert len(server.seen) == len(taken) + 1

    play(story)
