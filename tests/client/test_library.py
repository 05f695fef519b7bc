"""runhold_client, against the real `serve`."""

import asyncio
import socket
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from runhold_client import AsyncRunhold, DidNotHappen, RunClosed, RunHeld, Runhold, RunholdError
from tests.client.functions import never, raising
from tests.support.services import eventually, free_port


@pytest.mark.parametrize(
    ("point", "signal", "verdict", "reason"),
    [
        ("before", "SIGKILL", None, "idle_timeout"),
        ("inside, unpaid", "SIGKILL", "did_not_happen", "idle_timeout"),
        ("inside, paid", "SIGKILL", "happened", "idle_timeout"),
        ("after", "SIGKILL", None, "idle_timeout"),
        ("inside, paid", "SIGTERM", "happened", "shutdown"),
    ],
)
def test_a_killed_process_resumes_and_executes_each_thing_once(
    served, key, tmp_path, point, signal, verdict, reason
):
    def launch(dies_at):
        command = [sys.executable, Path(__file__).with_name("agent.py"), key, tmp_path / "log"]
        environment = {"RUNHOLD_URL": served.url, "RUNHOLD_TOKEN": served.token}
        return subprocess.run([*command, dies_at, signal], env=environment, capture_output=True)

    assert launch(point).returncode == {"SIGKILL": -9, "SIGTERM": 143}[signal]
    run = served.await_status(key, "stopped")
    assert run["reason"] == reason
    assert any(effect["status"] == "in_doubt" for effect in run["effects"]) is bool(verdict)
    assert b"RunHeld" in launch("nowhere").stderr
    served.approve(key, verdict)
    assert launch("nowhere").returncode == 0
    assert (tmp_path / "log").read_text().split() == ["fetch", "pay", "summarise"]


def test_a_result_looks_the_same_on_a_resume(served, key, take):
    with take(state=(1,)) as run:
        first = [run.state, run.step("a", lambda: {1: (2.0, 2**80)}), run.step("b", lambda: None)]
        first.append(run.effect("credit", lambda key: ("ref", key)))
        run.checkpoint(kind="quick", note={"now": "Paid"})
        run.stop("context_limit")
        with pytest.raises(RunHeld):
            run.step("c", never)
    with pytest.raises(RunHeld) as held:
        take()
    assert (held.value.reason, held.value.review_url) == ("context_limit", run.review_url)
    assert run.review_url in str(held.value)

    served.approve(key, comment="Go on")
    with take() as run:
        again = [run.state, run.step("a", never), run.step("b", never), run.effect("credit", never)]
    assert repr(again) == repr(first)
    assert (run.note["now"], run.approved_by[0]["comment"]) == ("Paid", "Go on")
    with pytest.raises(RunClosed, match="completed"):
        take()


def test_an_exception_stops_the_run_and_leaves_its_effect_in_doubt(served, key, take):
    with pytest.raises(TimeoutError), take() as run:
        run.effect("credit", raising(TimeoutError("The bank \0 hung")))
    stopped = served.find(key)
    assert (stopped["reason"], stopped["effects"][0]["status"]) == ("error", "in_doubt")
    assert stopped["detail"].startswith("TimeoutError: The bank")


def test_swallowing_that_exception_cannot_retry_or_complete(served, key, take):
    def swallow():
        with take() as run:
            with suppress(TimeoutError):
                run.effect("credit", raising(TimeoutError()))
            with pytest.raises(RunholdError):
                run.effect("credit", never)

    with pytest.raises(RunHeld):
        swallow()
    assert served.find(key)["effects"][0]["status"] == "in_doubt"


def test_what_certainly_did_not_happen_can_be_tried_again(take):
    with take() as run:
        with pytest.raises(DidNotHappen):
            run.effect("credit", raising(DidNotHappen("Declined")))
        assert run.effect("credit", lambda key: "paid") == "paid"
        with pytest.raises(ValueError, match="flaky"):
            run.step("fetch", raising(ValueError("flaky")))
        assert run.step("fetch", lambda: 1) == 1


@pytest.mark.parametrize("result", [object(), "x" * 6_000_000], ids=["not JSON", "too large"])
def test_an_effect_is_done_even_if_its_result_cannot_be_kept(served, key, take, result):
    with pytest.raises(RunholdError), take() as run:
        run.effect("credit", lambda key: result)
    assert served.find(key)["effects"][0]["status"] == "done"


def test_a_gated_effect_is_proposed_and_so_are_changed_arguments(served, key, take):
    for amount in (59, 590):
        with pytest.raises(RunHeld, match="needs_approval"), take() as run:
            run.effect("refund-1", never, args={"amount": amount})
        assert served.find(key)["effects"][0]["args"] == {"amount": amount}
        served.approve(key)
    with take() as run:
        assert run.effect("refund-1", lambda key: "paid", args={"amount": 590}) == "paid"


@pytest.mark.parametrize("method", ["step", "effect"])
def test_a_name_used_twice_says_how_to_name_things_in_a_loop(take, method):
    with take() as run:
        getattr(run, method)("send", lambda *key: 1)
        with pytest.raises(RunholdError, match="In a loop"):
            getattr(run, method)("send ", never)


def test_a_worker_that_lost_the_run_reports_and_begins_nothing(served, key, take):
    def lose_it_while_paying():
        with take() as run:
            run.effect("credit", lambda _: served.approve(key, decision="stop"))
            run.effect("mail", never)

    with pytest.raises(RunHeld):
        lose_it_while_paying()
    assert [(e["name"], e["status"]) for e in served.find(key)["effects"]] == [("credit", "done")]


def test_heartbeats_carry_a_long_step_and_hold_off_a_second_worker(served, key, take):
    with take(idle_timeout=3) as run:
        run.step("slow", lambda: time.sleep(6))
        with pytest.raises(RunHeld, match="another worker"):
            take()
    assert served.find(key)["status"] == "completed"


def test_waiting_polls_through_approval_and_not_before(served, key, take):
    with take() as run:
        resets = datetime.now(UTC) + timedelta(seconds=2)
        run.stop("budget_cap", not_before=resets)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(take, wait=60)
        served.approve(key)
        with waiting.result() as run:
            assert (run.attempt, datetime.now(UTC) >= resets) == (2, True)


def test_many_workers_share_the_claimable_runs(served, client):
    keys = [served.stopped_run(key=uuid.uuid4().hex)["key"] for _ in range(6)]
    for each in keys:
        served.approve(each)

    def work(_):
        for run in client.claimable():
            with run:
                yield run.key

    with ThreadPoolExecutor(4) as threads:
        claimed = [key for keys in threads.map(list, map(work, range(4))) for key in keys]
    assert sorted(claimed) == sorted(keys)


def test_every_reply_can_be_lost_once(served, key):
    """A proxy passes each request on, and hangs up on the caller the first time."""
    seen, paid = [], []

    def proxy(listener):
        with suppress(OSError):
            while True:
                caller, _ = listener.accept()
                with caller, socket.create_connection(("127.0.0.1", served.port)) as server:
                    request = caller.recv(65536)
                    if request.endswith(b"\r\n\r\n") and b"Length: 0" not in request:
                        request += caller.recv(65536)
                    server.sendall(request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
                    reply = server.makefile("rb").read()
                    if request in seen:
                        caller.sendall(reply)
                    seen.append(request)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=proxy, args=[listener], daemon=True).start()
        client = Runhold(f"http://127.0.0.1:{listener.getsockname()[1]}", served.token)
        with client.run(key=key, goal="Pay") as run:
            run.step("fetch", lambda: 1)
            run.effect("credit", paid.append)
        listener.shutdown(socket.SHUT_RDWR)
    events = served.api("GET", f"/runs/{run.id}/events").json()["items"]
    assert (len(seen), len(paid), len(events)) == (10, 1, 5)


def test_calls_ride_out_a_restart(served, key, take):
    with take() as run:
        served.close()
        served.start()
        assert run.step("fetch", lambda: 1) == 1
    assert served.find(key)["status"] == "completed"
    eventually(served.is_ready)


def test_a_4xx_is_not_retried_and_a_5xx_is(receiver):
    problem = {"Content-Type": "application/problem+json"}
    receiver.script = [(503, ""), (401, '{"code":"unauthorized","detail":"No"}', problem)]
    with pytest.raises(RunholdError) as error:
        Runhold(receiver.url, "token").run(goal="Pay")
    assert error.value.code == "unauthorized"
    first, second = (request.headers["Idempotency-Key"] for request in receiver.received)
    assert first == second


def test_what_is_wrong_with_the_settings_is_named(monkeypatch):
    monkeypatch.delenv("RUNHOLD_URL", raising=False)
    for url in (None, "localhost:8000"):
        with pytest.raises(RunholdError, match="RUNHOLD_URL"):
            Runhold(url, "token")
    with pytest.raises(RunholdError, match="did not take POST /runs"):
        Runhold(f"http://127.0.0.1:{free_port()}", "token", retry_for=0).run(goal="Pay")


def test_async_agents_keep_their_event_loop(served, key):
    client, loop_ran = AsyncRunhold(served.url, served.token), threading.Event()

    async def pay(idempotency_key):
        return "paid"

    async def agent(at_the_end):
        async with client.run(key=key, goal="Pay") as run:
            asyncio.get_running_loop().call_later(0.1, loop_ran.set)
            # This would wait in vain if it blocked the loop.
            assert await run.step("fetch", lambda: loop_ran.wait(30)) is True
            assert await run.effect("credit", lambda key: pay(key)) == "paid"
            await at_the_end()

    async def cancelled():
        asyncio.current_task().cancel()
        await asyncio.sleep(30)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(agent(cancelled))
    assert served.find(key)["reason"] == "shutdown"
    served.approve(key)

    async def resume():
        async for run in client.claimable():
            async with run:
                assert await run.effect("credit", never) == "paid"

    asyncio.run(resume())
    assert served.find(key)["status"] == "completed"


def test_an_inner_effect_that_did_not_happen_says_nothing_of_the_outer(served, key, take):
    with pytest.raises(DidNotHappen), take() as run:
        run.effect("credit", lambda _: run.effect("mail", raising(DidNotHappen())))
    assert [effect["status"] for effect in served.find(key)["effects"]] == ["in_doubt", "failed"]


def test_dropping_an_effects_arguments_is_an_error_and_not_a_proposal(take):
    with take() as run:
        with pytest.raises(DidNotHappen):
            run.effect("credit", raising(DidNotHappen()), args=1)
        with pytest.raises(RunholdError, match="differ from those on record"):
            run.effect("credit", never)


def test_a_failed_background_save_surfaces_before_any_effect(served, key, take):
    def agent():
        with take(background_saves=True) as run:
            run.checkpoint(note={"no such field": 1})
            run.effect("credit", never)

    with pytest.raises(RunholdError, match="unknown field"):
        agent()
    assert "were not saved" in served.find(key)["detail"]


def test_large_results_are_fetched_when_they_are_needed(served, key, take):
    with take() as run:
        for letter in "abc":
            run.step(letter, lambda letter=letter: letter * 3_000_000)
        run.stop("error")
    served.approve(key)
    with take() as run:
        assert len(run._attempt.document["omitted_results"]) == 2
        assert [run.step(letter, never)[-1] for letter in "abc"] == ["a", "b", "c"]


def test_a_pool_claims_only_runs_with_its_labels(served, client):
    keys = [served.stopped_run(key=uuid.uuid4().hex, labels={"pool": p})["key"] for p in "ab"]
    for each in keys:
        served.approve(each)
    for pool, expected in zip("ba", reversed(keys), strict=True):
        [run] = client.claimable(labels={"pool": pool})
        with run:
            assert (run.key, run.labels) == (expected, {"pool": pool})
