"""One set of tests, for `runhold_client.testing` and for the real server."""

import asyncio
import itertools
from contextlib import suppress

import pytest

from runhold_client import (
    AsyncRunhold,
    Denied,
    DidNotHappen,
    RunClosed,
    RunHeld,
    Runhold,
    RunholdError,
    Tool,
    idempotency_key,
)
from runhold_client.testing import FakeServer
from tests.client.functions import never, raising


class RealServer:
    """FakeServer's methods, through the review form. A choice goes to each field of its kind."""

    def __init__(self, served):
        self.served, self.run = served, served.find

    def client(self):
        return Runhold(self.served.url, self.served.token)

    def async_client(self):
        return AsyncRunhold(self.served.url, self.served.token)

    def reject(self, key):
        self.served.approve(key, decision="reject")

    def approve(self, key, verdicts={}, references={}, deny=(), edits={}, repeats={}, answers={}):  # noqa: B006
        choices = {f"answer-{id}": answer for id, answer in answers.items()}
        edited = [value for each in edits.values() for value in each.values()]
        kinds = {"reference-": references.values(), "repeat-": repeats.values(), "edit-": edited}
        kinds["proposal-"] = ["deny" for _ in deny]
        choices |= {prefix: value for prefix, values in kinds.items() for value in values}
        self.served.approve(key, next(iter(verdicts.values()), None), choices=choices)


@pytest.fixture(params=["fake", "real"])
def server(request):
    if request.param == "fake":
        return FakeServer(gates=["refund-*"])
    return RealServer(request.getfixturevalue("served"))


@pytest.fixture
def take(server, key):
    return lambda **options: server.client().run(key=key, goal="Settle", **options)


class Bank(list):
    def __call__(self, args, key):
        assert key == idempotency_key()
        self.append(args)
        return f"R{len(self)}"


def last_effect(server, key):
    return server.run(key)["effects"][-1]["name"]


@pytest.mark.parametrize("background_saves", [False, True])
def test_a_stopped_run_resumes_with_all_that_was_saved(server, key, take, background_saves):
    with take(background_saves=background_saves) as run:
        assert [run.step(f"s{n}", lambda n=n: n, state=n) for n in range(150)][-1] == 149
        run.effect("credit", lambda key: "CR-1")
        assert len(server.run(key)["done"]) == 150
        run.step("last", lambda: "x", note={"now": "Paid"})
        run.stop("budget_cap")
    with pytest.raises(RunHeld, match="budget_cap"):
        take()
    server.approve(key)
    with take() as run:
        again = (run.step("last", never), run.effect("credit", never), run.state, run.note["now"])
    assert again == ("x", "CR-1", 149, "Paid")
    with pytest.raises(RunClosed):
        take()


def test_a_rejected_run_is_closed(server, key, take):
    with take() as run:
        run.stop("error")
    server.reject(key)
    with pytest.raises(RunClosed, match="rejected"):
        take()


def test_an_edit_reaches_the_function_and_a_replay_gets_its_result(server, key, take):
    bank = Bank()

    def agent():
        with take() as run:
            receipt = run.effect("refund-1", bank, args={"amount": 500}, editable=["amount"])
            return receipt, run.ask("route", "Which way?", options=["card", "wire"])

    for decision in ({"edits": {"refund-1": {"amount": 250}}}, {"answers": {"route": "wire"}}):
        with pytest.raises(RunHeld):
            agent()
        server.approve(key, **decision)
    assert (agent(), bank) == (("R1", "wire"), [{"amount": 250}])


def test_a_denied_effect_raises_and_the_run_goes_on(server, key, take):
    with pytest.raises(RunHeld), take() as run:
        run.effect("refund-1", never)
    server.approve(key, deny=["refund-1"])
    with take() as run, pytest.raises(Denied):
        run.effect("refund-1", never)
    assert server.run(key)["status"] == "completed"


def test_a_call_with_an_identity_is_one_effect(server, key, take):
    bank = Bank()
    with suppress(RunHeld), take() as run:
        results = [run.call("pay", {"txn": txn}, bank, identity=["txn"]) for txn in (1, 2, 1.0)]
        run.call("pay", {"txn": 1, "more": 1}, never, identity=["txn"])
    assert (results, server.run(key)["reason"]) == (["R1", "R2", "R1"], "effect_conflict")


@pytest.mark.parametrize(("repeat", "receipts"), [("same", ["R1", "R2"]), ("new", ["R2", "R3"])])
def test_a_reworded_call_is_put_before_a_person(server, key, take, repeat, receipts):
    bank = Bank()
    with take() as run:
        run.call("pay", {"why": "lamp"}, bank)
        run.stop("context_limit")
    server.approve(key)
    with pytest.raises(RunHeld, match="possible_repeat"), take() as run:
        run.call("pay", {"why": "the lamp"}, never)
    server.approve(key, repeats={last_effect(server, key): repeat})
    with take() as run:
        first = run.call("pay", {"why": "the lamp"}, bank)
        run.mark_seen("pay", {"why": "lamp"})
        # The model has now seen every earlier call, so this one is meant.
        assert [first, run.call("pay", {"why": "the lamp"}, bank)] == receipts


def test_an_unknown_outcome_stops_the_run_and_a_verdict_is_a_plain_result(server, key, take):
    def agent(function):
        with take() as run:
            with pytest.raises(DidNotHappen):
                run.call("look", {}, raising(DidNotHappen()))
            with suppress(TimeoutError):
                return run.call("pay", {"amount": 40}, function)

    with pytest.raises(RunHeld):
        agent(raising(TimeoutError()))
    name = last_effect(server, key)
    server.approve(key, verdicts={name: "happened"}, references={name: "CR-9"})
    assert agent(never)["reference"] == "CR-9"


def test_a_call_that_asks_for_approval_runs_once_as_it_was_approved(server, key, take):
    bank, wordings = Bank(), itertools.chain(["a"], itertools.repeat("b"))

    def agent():
        with take() as run:
            return run.call("pay", {"why": next(wordings)}, bank, approve=True)

    with pytest.raises(RunHeld, match="needs_approval"):
        agent()
    server.approve(key)
    with pytest.raises(RunHeld, match="possible_repeat"):
        agent()
    [first, second] = [effect["name"] for effect in server.run(key)["effects"]]
    server.approve(key, repeats={second: "same"})
    assert (agent(), bank, first) == ("R1", [{"why": "a"}], "pay#1")


def test_an_async_agent_stops_asks_and_pays_once(server, key):
    bank, lookups = Bank(), []

    async def look_up():
        lookups.append("order")
        return 500

    async def pay(args, key):
        return bank(args, key)

    async def decline(args, key):
        raise DidNotHappen

    async def agent():
        async with server.async_client().run(key=key, goal="Settle") as run:
            amount = await run.step("look", look_up)
            if run.state is None:
                await run.checkpoint(state="looked")
                return await run.stop("budget_cap")
            route = await run.ask("route", "Which way?", options=["card", "wire"])
            with pytest.raises(DidNotHappen):
                await run.call("hold", {}, decline)
            args = {"txn": 1, "amount": amount}
            receipt = await run.call("refund-1", args, pay, identity=["txn"], editable=["amount"])
            assert (route, receipt) == ("wire", "R1")
            return await run.complete()

    asyncio.run(agent())
    server.approve(key)
    with pytest.raises(RunHeld):
        asyncio.run(agent())
    server.approve(key, answers={"route": "wire"})
    with pytest.raises(RunHeld, match="needs_approval"):
        asyncio.run(agent())
    server.approve(key, edits={last_effect(server, key): {"amount": 250}})
    asyncio.run(agent())
    assert (lookups, bank) == (["order"], [{"txn": 1, "amount": 250}])
    with pytest.raises(RunClosed):
        asyncio.run(agent())


def test_a_pool_takes_the_approved_runs_with_its_labels(server, key, take):
    with take(labels={"pool": key}) as run:
        run.stop("error")
    server.approve(key)
    assert list(server.client().claimable(labels={"pool": "another"})) == []
    for run in server.client().claimable(labels={"pool": key}):
        with run:
            run.step("last", lambda: 1)
    assert server.run(key)["status"] == "completed"


def test_the_fake_server_wants_a_verdict_after_a_silence_in_mid_effect():
    server, bank = FakeServer(), []

    def agent(function):
        with server.client().run(key="k", goal="Settle") as run:
            run.effect("credit", function)

    def die(key):
        server.go_silent("k")
        raise SystemExit

    with pytest.raises(SystemExit):
        agent(die)
    assert server.run("k")["reason"] == "idle_timeout"
    with pytest.raises(RunholdError, match=r"Undecided.*credit"):
        server.approve("k")
    server.approve("k", verdicts={"credit": "did_not_happen"})
    agent(bank.append)
    assert (len(bank), server.run("k")["status"]) == (1, "completed")


def test_a_tool_names_its_arguments_in_lists():
    with pytest.raises(Exception, match="lists of names"):
        Tool(identity="txn")
