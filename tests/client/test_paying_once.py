"""Ways in which ordinary Python could pay twice, or never."""

import asyncio
import dataclasses
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from http import HTTPStatus
from uuid import UUID

import pydantic
import pytest

from runhold_client import AsyncRunhold, RunHeld, Runhold, RunholdError
from tests.client.functions import never

FORKING_AGENT = """
import multiprocessing, sys
from runhold_client import Runhold

def pay(number):
    return [run.effect(f"pay-{number}-{n}", lambda key: [number, n]) for n in range(10)]

with Runhold().run(key=sys.argv[1], goal="Pay") as run:
    run.step("open a socket", lambda: 1)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(pay, range(4)) == [[[number, n] for n in range(10)] for number in range(4)]
"""


def statuses(served, key):
    return {effect["name"]: effect["status"] for effect in served.find(key)["effects"]}


def test_forked_workers_each_read_their_own_replies(served, key):
    environment = {"RUNHOLD_URL": served.url, "RUNHOLD_TOKEN": served.token}
    subprocess.run([sys.executable, "-c", FORKING_AGENT, key], env=environment, check=True)
    assert list(statuses(served, key).values()) == ["done"] * 40
    assert served.find(key)["status"] == "completed"


def test_a_reply_to_another_request_is_not_believed(receiver, served):
    def reply(status, code, request_id):
        headers = {"Content-Type": "application/json", "Runhold-Request-Id": request_id}
        return status, json.dumps({"code": code, "detail": "No"}), headers

    def the_true_reply(handler):
        handler.answer(*reply(401, "unauthorized", handler.headers["Runhold-Request-Id"]))

    receiver.script = [reply(422, "invalid", "another"), the_true_reply]
    with pytest.raises(RunholdError) as error:
        Runhold(receiver.url, "token").run(goal="Pay")
    assert error.value.code == "unauthorized"
    echoed = served.api("GET", "/nowhere", headers={"Runhold-Request-Id": "abc"})
    assert echoed.headers["Runhold-Request-Id"] == "abc"


def generator(key):
    yield "paid"


async def coroutine(key):
    return "paid"


@pytest.mark.parametrize("function", [generator, coroutine])
def test_a_function_whose_body_would_not_run_begins_nothing(served, key, take, function):
    with take() as run, pytest.raises(RunholdError, match="was not run"):
        run.effect("credit", function)
    assert statuses(served, key) == {}


@pytest.mark.parametrize(
    "function",
    [
        lambda key: generator(key),
        lambda key: map(str, [key]),
        lambda key: {"receipts": [generator(key)]},
        lambda key: lambda: "paid",
        contextmanager(generator),
        lambda key: ThreadPoolExecutor().submit(str),
    ],
    ids=["generator", "map", "nested", "function", "context manager", "future"],
)
def test_a_lazy_result_is_not_recorded_as_done(served, key, take, function):
    with pytest.raises(RunholdError, match="may not have run"), take() as run:
        run.effect("credit", function)
    assert statuses(served, key) == {"credit": "in_doubt"}


@pytest.mark.parametrize("together", ["gather", "task group"])
def test_sibling_tasks_make_one_stop_and_leave_nothing_in_doubt(served, key, together):
    paid = []

    async def pay(idempotency_key):
        await asyncio.sleep(0.5)
        paid.append(idempotency_key)

    async def agent():
        async with AsyncRunhold(served.url, served.token).run(key=key, goal="Pay") as run:
            names = ["mail", "refund-1", "refund-2", "refund-3"]
            calls = [run.effect(name, pay, args={"for": name}) for name in names]
            if together == "gather":
                await asyncio.gather(*calls)
                return
            async with asyncio.TaskGroup() as group:
                for call in calls:
                    group.create_task(call)

    with pytest.raises(RunHeld):
        asyncio.run(agent())
    assert sorted(statuses(served, key).values()) == ["done", "proposed", "proposed", "proposed"]
    served.approve(key)
    asyncio.run(agent())
    assert (len(paid), len(set(paid)), served.find(key)["attempt"]) == (4, 4, 2)


def test_sibling_threads_make_one_stop(served, key, take):
    def agent():
        with take() as run, ThreadPoolExecutor(4) as threads:
            names = ["mail", "refund-1", "refund-2", "refund-3"]
            list(threads.map(lambda name: run.effect(name, lambda _: time.sleep(0.5)), names))

    with pytest.raises(RunHeld):
        agent()
    assert sorted(statuses(served, key).values()) == ["done", "proposed", "proposed", "proposed"]
    served.approve(key)
    agent()
    assert served.find(key)["status"] == "completed"


@pytest.mark.parametrize("is_async", [False, True])
def test_an_outcome_is_reported_after_its_caller_gave_up(served, key, is_async):
    begun = threading.Event()

    def pay(idempotency_key):
        begun.set()
        time.sleep(0.5)
        return "CR-1"

    async def pay_later(idempotency_key):
        return await asyncio.to_thread(pay, idempotency_key)

    async def agent():
        async with AsyncRunhold(served.url, served.token).run(key=key, goal="Pay") as run:
            paying = asyncio.ensure_future(run.effect("credit", pay_later if is_async else pay))
            await asyncio.to_thread(begun.wait)
            await asyncio.wait_for(paying, 0.01)

    with pytest.raises(TimeoutError):
        asyncio.run(agent())
    [credit] = served.find(key)["effects"]
    assert (credit["status"], credit["result"]) == ("done", "CR-1")


@dataclasses.dataclass
class Line:
    amount: Decimal


class Receipt(pydantic.BaseModel):
    id: UUID
    lines: list[Line]


def test_the_values_that_programs_return_are_saved_in_their_stated_form(take):
    result = {
        "receipt": Receipt(id=UUID(int=1), lines=[Line(Decimal("40.10"))]),
        "at": datetime(2027, 1, 31, 9, tzinfo=UTC),
        "on": date(2027, 1, 31),
        "took": timedelta(seconds=1.5),
        "tags": {"b", "a"},
        "line": Line(Decimal("1.50")),
        "status": HTTPStatus.CREATED,
    }
    with take() as run:
        assert run.effect("credit", lambda key: result) == {
            "receipt": {"id": str(UUID(int=1)), "lines": [{"amount": "40.10"}]},
            "at": "2027-01-31T09:00:00+00:00",
            "on": "2027-01-31",
            "took": "PT1.5S",
            "tags": ["a", "b"],
            "line": {"amount": "1.50"},
            "status": 201,
        }


@pytest.mark.parametrize(
    ("result", "says"),
    [
        ({1: "a", "1": "b"}, "two keys"),
        ([{"amount": Decimal("NaN")}], r"\[0\]\['amount'\] is NaN"),
        ({(1, 2): "a"}, "tuple as a key"),
        ([float("inf")], "not a finite number"),
        (b"bytes", "no JSON form"),
        (pydantic.SecretStr("secret"), "no JSON form"),
    ],
)
def test_a_value_that_saving_would_change_is_refused(take, result, says):
    with take() as run, pytest.raises(RunholdError, match=says):
        run.step("fetch", lambda: result)


def test_a_retry_is_not_told_to_rename_a_done_effect(take):
    with take() as run:
        run.effect("credit", lambda key: "CR-1")
        with pytest.raises(RunholdError, match=r"used twice.*It is done.*Do not rename"):
            run.effect("credit", never)


def test_a_done_effect_asked_for_another_payee_holds_the_run(served, key, take):
    with suppress(RunHeld), take() as run:
        run.effect("pay-0", lambda key: "A's receipt", args={"payee": "A"})
        run.stop("error")
    served.approve(key)
    with pytest.raises(RunHeld, match="other arguments") as held, take() as run:
        run.effect("pay-0", never, args={"payee": "B"})
    assert held.value.reason == served.find(key)["reason"] == "effect_conflict"
