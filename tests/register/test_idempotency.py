"""Idempotency-Key: a repeat gets the first success, and does nothing again."""

import pytest

from checkpoints.models import Agent, Run
from tests.support.doors import Api, ok, refused


@pytest.mark.parametrize("body", [{"goal": "Pay"}, {"goal": "Pay", "key": "k"}])
def test_a_repeated_start_gives_the_same_run_and_lease(api, body):
    first, again = api.post("/runs", body, key="abc"), api.post("/runs", body, key='"abc"')
    assert ok(again, 201) == ok(first, 201)
    assert again["Idempotent-Replayed"] == "true"
    assert Run.objects.count() == 1


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("checkpoints", {"step": "verify", "note": {"now": "Here"}}),
        ("effects/finish", {"name": "credit", "outcome": "done"}),
        ("stop", {"reason": "error"}),
        ("complete", {}),
        ("heartbeat", None),
    ],
)
def test_a_repeated_write_succeeds_and_changes_nothing(worker, route, body):
    first = worker.post(route, body, key="abc")
    before = (worker.row.revision, worker.event_types())
    again = worker.post(route, body, key="abc")
    assert ok(again, first.status_code) == ok(first)
    assert (worker.row.revision, worker.event_types()) == before


def test_a_repeated_claim_gives_the_same_lease_and_spends_no_later_approval(worker, approver):
    ok(worker.stop())
    approver.approve(worker)
    first = ok(worker.claim(key="abc"))
    assert ok(worker.claim(key="abc")) == first
    approver.decide(worker, "stop")
    approver.approve(worker)
    assert ok(worker.claim(key="abc"))["lease"] == first["lease"]
    assert worker.view()["status"] == "approved"
    assert [ok(worker.claim(key=key))["holds"] for key in ("new", "abc")] == [True, False]


def test_the_same_key_on_another_request_is_refused(worker):
    ok(worker.post("checkpoints", {"step": "a"}, key="abc"))
    refused(worker.post("checkpoints", {"step": "b"}, key="abc"), 422, "idempotency_mismatch")
    refused(worker.post("complete", key="abc"), 422, "idempotency_mismatch")
    assert (worker.view()["done"], worker.view()["status"]) == (["a"], "running")


def test_keys_belong_to_one_agent(api, owner):
    other = Api(Agent.objects.create(name="other", owner=owner.user))
    runs = [ok(each.post("/runs", {"goal": "Pay"}, key="abc")) for each in (api, other)]
    assert runs[0]["id"] != runs[1]["id"]


def test_a_refusal_is_not_remembered(worker, approver):
    ok(worker.stop())
    refused(worker.claim(key="abc"), 409, "approval_required")
    approver.approve(worker)
    ok(worker.claim(key="abc"))


def test_a_repeated_begin_proceeds_only_while_that_begin_is_open(worker):
    assert ok(worker.begin(key="b1"), 201) == ok(worker.begin(key="b1"), 201)
    ok(worker.finish(outcome="failed", key="f1"))
    refused(worker.begin(key="b1"), 409, "effect_not_open")
    ok(worker.begin(key="b2"), 201)
    refused(worker.begin(key="b1"), 409, "effect_not_open")

    # Nor does a repeated failure answer the newer begin.
    ok(worker.finish(outcome="failed", key="f1"))
    assert worker.effect()["status"] == "begun"
    ok(worker.finish())
    assert ok(worker.begin(key="b2"), 200)["proceed"] is False


def test_a_repeated_begin_does_not_outlive_its_attempt(worker, approver):
    ok(worker.begin(key="b1"))
    ok(worker.stop())
    refused(worker.begin(key="b1"), 409, "run_stopped")
    approver.approve(worker, {"credit": "did_not_happen"})
    ok(worker.successor().begin())
    refused(worker.begin(key="b1"), 409, "lease_lost")
