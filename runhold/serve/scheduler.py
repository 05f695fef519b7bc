"""Chooses the threads that answer each request, so that no load makes a live run look silent."""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from io import BytesIO

from django.conf import settings
from django.db import connection

from runhold import errors
from runhold.handler import Request
from runhold.serve import wsgi
from runhold.serve.hearing import WebPulse
from runhold.serve.thread_pool import QueueTimeout, ThreadPool
from runhold.serve.wsgi import Application, Environ, Reply

# The hook's heartbeats cannot be told from its other messages unread, so all short ones count.
SHORT_MESSAGE_BYTES = 4 * 1024
LARGE_BODY_BYTES = 32 * 1024

# How long a request may wait for a thread before it gets a 503.
QUEUE_SECONDS = 10
SLOW_QUEUE_SECONDS = 25

# While we keep a write to a run waiting, it counts as a heartbeat this often.
KEEP_ALIVE_SECONDS = 1.0
REPORT_SECONDS = 0.25

_RUN_ROUTE = re.compile(r"(?P<run>/api/v1/runs/[^/]+)/.+")


class Scheduler:
    def __init__(self, django: Application, pulse: WebPulse) -> None:
        self._django = django
        self._pulse = pulse
        # SQLite has one writer, and any other busy thread takes the GIL from it in mid-write.
        # So agents' quick requests try one thread first.
        shared = ThreadPoolExecutor(1, "sqlite") if connection.vendor == "sqlite" else None
        self.heartbeats = ThreadPool("heartbeat", 3, QUEUE_SECONDS, shared)
        self.api = ThreadPool("api", settings.RUNHOLD_WEB_THREADS, QUEUE_SECONDS, shared)
        self.large_bodies = ThreadPool("large-body", 2, SLOW_QUEUE_SECONDS)
        self.admin = ThreadPool("admin", 4, SLOW_QUEUE_SECONDS)
        self.health_checks = ThreadPool("health", 1, QUEUE_SECONDS)
        # When each heartbeat that is not yet answered came in, oldest first.
        self._open_heartbeats: dict[int, float] = {}
        self._one_keep_alive = asyncio.Lock()
        self._reporter: asyncio.Task[None] | None = None

    async def answer(self, environ: Environ) -> Reply:
        if self._reporter is None:
            self._reporter = asyncio.create_task(self._report_to_pulse())
        pool = self._pool_for(environ)
        try:
            if pool is self.heartbeats:
                return await self._answer_heartbeat(environ)
            heartbeat = _heartbeat_implied_by(environ)
            if heartbeat is None:
                return await self._run(pool, environ)
            keeping_alive = asyncio.create_task(self._keep_alive(heartbeat))
            try:
                return await self._run(pool, environ)
            finally:
                keeping_alive.cancel()
        except QueueTimeout:
            response = errors.refuse(Request(environ), errors.too_busy())
            body = b"" if environ["REQUEST_METHOD"] == "HEAD" else response.content
            headers = [*response.items(), ("Content-Length", str(len(response.content)))]
            return Reply(BytesIO(body), response.status_code, headers)

    def _pool_for(self, environ: Environ) -> ThreadPool:
        path, length = environ["PATH_INFO"], int(environ["CONTENT_LENGTH"])
        if path in ("/healthz", "/readyz"):
            return self.health_checks
        if not path.startswith(errors.FOR_PROGRAMS):
            return self.admin
        if length > LARGE_BODY_BYTES:
            return self.large_bodies
        may_be_heartbeat = path.startswith("/hooks/") or path.endswith(("/heartbeat", "/messages"))
        if may_be_heartbeat and length <= SHORT_MESSAGE_BYTES:
            return self.heartbeats
        return self.api

    async def _run(self, pool: ThreadPool, environ: Environ) -> Reply:
        reply = await pool.run(_caller_of(environ), partial(wsgi.call, self._django, environ))
        is_write = environ["REQUEST_METHOD"] == "POST" and pool is not self.admin
        if is_write and reply.status == 503:
            self._pulse.report_refused_write()
        return reply

    async def _answer_heartbeat(self, environ: Environ) -> Reply:
        self._open_heartbeats[id(environ)] = time.monotonic()
        try:
            return await self._run(self.heartbeats, environ)
        finally:
            del self._open_heartbeats[id(environ)]

    async def _keep_alive(self, heartbeat: Environ) -> None:
        """Send heartbeats for a worker that is waiting for our reply, until this is cancelled."""
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            # One at a time, so that they add little to the load that made them necessary.
            async with self._one_keep_alive:
                with suppress(QueueTimeout):
                    reply = await self._answer_heartbeat(dict(heartbeat))
                    reply.body.close()

    async def _report_to_pulse(self) -> None:
        while True:
            self._pulse.report_heard_until(self._heard_until())
            await asyncio.sleep(REPORT_SECONDS)

    def _heard_until(self) -> float:
        """The moment up to which this process has dealt with agents' signs of life.

        A request that waits behind its own caller's heavy work is left out. Otherwise one busy
        agent would keep the sweep from finding any dead one.
        """
        moments = [
            time.monotonic(),
            next(iter(self._open_heartbeats.values()), None),
            self.api.full_since(),
            self.large_bodies.full_since(),
        ]
        return min(moment for moment in moments if moment is not None)


def _caller_of(environ: Environ) -> object:
    """An agent's token, unchecked. Any other request is a caller of its own."""
    path = environ["PATH_INFO"]
    if path.startswith("/hooks/"):
        return path.rstrip("/")
    if path.startswith("/api/"):
        return environ.get("HTTP_AUTHORIZATION", "")
    return object()


def _heartbeat_implied_by(environ: Environ) -> Environ | None:
    """For a write under a lease, a heartbeat with the same token and lease, checked as usual."""
    route = _RUN_ROUTE.fullmatch(environ["PATH_INFO"])
    if not route or environ["REQUEST_METHOD"] != "POST" or "HTTP_RUNHOLD_LEASE" not in environ:
        return None
    return environ | {
        "PATH_INFO": f"{route['run']}/heartbeat",
        "QUERY_STRING": "",
        "CONTENT_TYPE": "application/json",
        "CONTENT_LENGTH": "0",
        "HTTP_IDEMPOTENCY_KEY": "",
        "wsgi.input": BytesIO(),
    }
