"""Zap 1 drafts a refund and asks. A person approves. Zap 2 pays. Either may be replayed."""

from collections import Counter

import pytest
from django.test import Client

from checkpoints.models import HookMessage
from tests.support.doors import ok, refused


class Zaps:
    """Each step halts its Zap on anything but a 2xx, as Zapier does. No step has a filter."""

    def __init__(self, hook, **always):
        self.hook, self.always, self.world = hook, always, Counter()

    def send(self, event, **fields):
        return self.hook(event, **fields, **self.always)

    def first(self):
        yield self.send("checkpoint", step="draft", goal="Refund 1042", email="kim@example.com")
        yield self.send("stop", effect="refund", summary="Refund the lamp", amount=59.5)

    def second(self):
        claimed = self.send("claim")
        yield claimed
        for effect, field in [("refund", "args_amount"), ("mail", "state_email")]:
            yield self.send("effect_begin", attempt=claimed["attempt"], effect=effect)
            self.world[effect, claimed[field]] += 1
            yield {"http": 200}
            yield self.send("effect_done", attempt=claimed["attempt"], effect=effect, ref="R-1")
        yield self.send("complete", attempt=claimed["attempt"])


def play(zap):
    return all(reply["http"] == 200 for reply in zap)


@pytest.mark.parametrize("always", [{}, {"request_id": "zap-run-1"}])
def test_replaying_either_zap_at_any_point_disturbs_nothing(configure, hook, approver, always):
    configure(gated_effects="refund")
    zaps = Zaps(hook, **always)

    def replay(*flows):
        before = (hook.run().view(), hook.run().event_types(), dict(zaps.world))
        for flow in flows:
            play(flow())
        assert (hook.run().view(), hook.run().event_types(), zaps.world) == before

    assert play(zaps.first())
    replay(zaps.first, zaps.second)
    approver.approve(hook.run())
    replay(zaps.first)
    for reply in zaps.second():
        assert reply["http"] == 200, reply
        replay(zaps.first, zaps.second)
    assert zaps.world == {("refund", 59.5): 1, ("mail", "kim@example.com"): 1}
    assert hook.run().view()["status"] == "completed"


@pytest.fixture
def claimed(hook, approver):
    hook(customer={"Name": "Kim"}, items=["lamp", "bulb"])
    hook("stop", effect="refund", amount=59, account="007", express=True)
    approver.approve(hook.run(), comment="Fine")
    return hook("claim", amount=9000, items="slipped in")


def test_a_claim_hands_over_the_data_and_the_approved_arguments(claimed):
    assert (claimed["attempt"], claimed["approved_by"], claimed["comment"]) == (
        2,
        "Dana Example",
        "Fine",
    )
    assert (claimed["state_customer__name"], claimed["state_items"]) == ("Kim", "lamp\nbulb")
    assert (claimed["args_amount"], claimed["effect"]) == (59, "refund")


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ({"amount": "59.00", "account": "007", "express": "True"}, "ok"),
        ({"amount": "590", "account": "007", "express": "true"}, "effect_changed"),
        ({"amount": 59, "account": 7, "express": True}, "effect_changed"),
        ({"amount": 59, "account": "007", "express": 1}, "effect_changed"),
        ({"amount": 59}, "effect_changed"),
    ],
)
def test_arguments_may_come_back_as_text_but_not_changed(hook, claimed, args, code):
    assert hook("effect_begin", attempt="2", effect="refund", **args)["code"] == code


@pytest.mark.parametrize("again", [{}, {"request_id": "r"}])
def test_a_replayed_begin_never_proceeds(hook, claimed, again):
    begin = {"attempt": 2, "effect": "refund", **again}
    assert hook("effect_begin", **begin)["idempotency_key"] == claimed["idempotency_key"]
    repeat = hook("effect_begin", **begin)
    assert (repeat["http"], repeat["proceed"], repeat["code"]) == (409, False, "effect_open")
    hook("effect_done", reference="R-1", **begin)
    for query, status in [("", 409), ("?soft=1", 200)]:
        done = hook("effect_begin", query=query, **begin)
        assert (done["http"], done["proceed"], done["code"]) == (status, False, "already_done")
        assert done["result_reference"] == "R-1"


def test_a_second_zap_that_dies_after_paying_is_finished_by_the_next(hook, claimed, approver):
    hook("effect_begin", attempt=2, effect="refund", request_id="r")
    approver.decide(hook.run(), "stop")
    approver.approve(hook.run(), {"refund": "did_not_happen"})
    assert hook("claim")["args_amount"] == 59
    assert hook("effect_begin", attempt=3, effect="refund", request_id="r")["proceed"]


def test_a_forgotten_attempt_is_explained(hook, claimed):
    assert "send the `attempt`" in hook("effect_begin", effect="refund")["message"]


def test_request_id_drops_only_true_repeats(hook, approver):
    codes = [hook(step=step, request_id="r")["code"] for step in "aab"]
    assert (codes, hook.run().row.last_seq) == (["ok", "duplicate", "ok"], 2)
    assert hook(key="other", step="a", request_id="r")["code"] == "ok"
    hook("stop")
    approver.approve(hook.run())
    hook("claim", request_id="r")
    repeat = hook("claim", request_id="r")
    assert (repeat["http"], repeat["code"]) == (409, "duplicate")


def test_left_over_fields_merge_into_the_state_with_any_event(hook, approver):
    hook("start", a=1, nested__x=1)
    hook(b=2, reason="damaged", nested__y=2)
    hook("heartbeat", c=3)
    hook("stop", a=4, now="Asking")
    assert hook("stop", d=5)["code"] == "run_stopped"
    approver.approve(hook.run())
    run = ok(hook.run().claim())
    assert run["state"] == {"a": 4, "nested": {"x": 1, "y": 2}, "b": 2, "reason": "damaged", "c": 3}
    assert (run["goal"], run["note"]["now"]) == ("1042", "Asking")


def test_a_refused_message_saves_no_part_of_itself(hook):
    hook("start")
    hook("effect_begin", effect="refund")
    assert hook("complete", extra=1, now="Done")["code"] == "effect_open"
    assert hook.run().row.last_seq == 0


def test_the_hook_reaches_only_its_own_runs(hook, worker):
    for event in ("heartbeat", "stop", "complete", "claim"):
        for name in ({"key": "dispute-4711"}, {"key": "new"}, {"key": None, "run_id": worker.id}):
            assert hook(event, query="?soft=1", **name)["http"] == 404
    taken = hook(key="dispute-4711")
    assert (taken["code"], taken["run_id"]) == ("run_exists", "")
    assert worker.event_types() == ["run.started"]


def test_a_run_can_be_named_by_its_id(hook):
    run_id = hook("start")["run_id"]
    assert hook("start")["code"] == "run_exists"
    assert hook("stop", key=None, run_id=run_id)["status"] == "stopped"


def test_get_explains_and_changes_nothing(hook):
    assert "POST" in ok(Client().get(hook.url))["message"]
    assert Client().get(hook.url, {"key": "1042", "event": "effect_begin"}).status_code == 405
    assert not hook.api.agent.runs.exists()


def test_hook_and_api_tokens_are_separate(hook, api):
    assert Client().post(f"/hooks/{api.token}", {"key": "k"}).status_code == 404
    assert ok(api.post("/messages", {"key": "k"}))["proceed"] is True
    api.token = hook.url.removeprefix("/hooks/")
    refused(api.post("/messages", {"key": "k"}), 401, "unauthorized")


def test_the_connect_page_shows_the_last_fifty_and_why(hook, owner):
    for n in range(52):
        hook(key=f"k{n}", **{"Customer Name": "<b>Kim</b>"})
    hook("stpo")
    page = owner.read(f"/admin/checkpoints/agent/{hook.api.agent.pk}/connect/")
    assert (HookMessage.objects.count(), page.count("How it was read")) == (50, 50)
    assert all(text in page for text in ("Did you mean stop?", "customer_name", "checkpoint k51"))
    assert ("<b>Kim" in page, hook.url in page) == (False, False)


def test_only_a_claim_that_succeeds_learns_an_attempt_that_works(hook, claimed):
    for event, query in [("claim", "?soft=1"), ("checkpoint", "?soft=1")]:
        learnt = hook(event, query=query)["attempt"]
        assert not hook("effect_begin", attempt=learnt, effect="refund")["proceed"]
