"""A done effect that is asked for again with other arguments is never skipped in silence."""

import pytest

from checkpoints.history import verify
from tests.support.doors import ok, refused

TO_A, TO_B = {"payee": "Ann", "amount": 40}, {"payee": "Bob", "amount": 40}


@pytest.fixture
def resumed(worker, approver):
    ok(worker.begin("pay-0", args=TO_A, summary="Pay Ann"))
    ok(worker.finish("pay-0", result="R-1"))
    ok(worker.stop())
    approver.approve(worker)
    yield worker.successor()
    assert list(verify.problems()) == []


def test_the_run_stops_and_people_are_told(resumed):
    problem = refused(resumed.begin("pay-0", args=TO_B), 409, "run_stopped")
    assert (problem["reason"], problem["run_status"]) == ("effect_conflict", "stopped")
    assert resumed.view()["reason"] == "effect_conflict"
    announced = resumed.row.events.filter(pending=True).order_by("seq")
    assert [event.type for event in announced][-2:] == ["effect.conflict", "run.stopped"]
    assert not any("Bob" in event.data for event in announced)
    assert resumed.effect("pay-0")["args"] == TO_A


def test_a_retry_of_that_begin_is_refused_too(resumed):
    for _ in range(2):
        refused(resumed.begin("pay-0", args=TO_B, key="once"), 409, "run_stopped")
    assert resumed.event_types().count("effect.conflict") == 1


def test_the_review_shows_both_sets(resumed, approver):
    resumed.begin("pay-0", args=TO_B, summary="Pay Bob")
    page = approver.read(resumed.review_url)
    assert all(text in page for text in ["Pay Ann", "Pay Bob", "same action"])


def test_an_approval_says_that_it_is_the_same_action(resumed, approver):
    resumed.begin("pay-0", args=TO_B)
    approver.approve(resumed)
    third = resumed.successor()
    for args in (TO_B, TO_A, {"payee": "Cy"}):
        assert ok(third.begin("pay-0", args=args), 200)["result"] == "R-1"


def test_a_revoked_approval_says_nothing(resumed, approver):
    resumed.begin("pay-0", args=TO_B)
    approver.approve(resumed)
    approver.decide(resumed, "revoke")
    assert not resumed.row.effects.get(name="pay-0").takes_any_args
    assert "Bob" in approver.read(resumed.review_url)


@pytest.mark.parametrize("args", [None, {"amount": 4e1, "payee": "Ann"}])
def test_the_same_arguments_or_none_get_the_result(resumed, args):
    assert ok(resumed.begin("pay-0", args=args), 200)["result"] == "R-1"


def test_proposing_it_with_other_arguments_is_shown_as_the_same_conflict(resumed, approver):
    ok(resumed.stop("needs_approval", proposed=[{"name": "pay-0", "args": TO_B}]))
    assert "effect.conflict" in resumed.event_types()
    assert "Bob" in approver.read(resumed.review_url)


def test_other_open_effects_fall_into_doubt(resumed):
    ok(resumed.begin("mail"))
    resumed.begin("pay-0", args=TO_B)
    assert resumed.effect("mail")["status"] == "in_doubt"


def test_history_keeps_the_values_that_a_later_proposal_replaces(worker):
    ok(worker.begin(args=TO_A, summary="Pay Ann"))
    ok(worker.finish(outcome="failed", result="Account closed"))
    ok(worker.stop(proposed=[{"name": "credit", "args": TO_B, "summary": "Pay Bob"}]))
    details = {event.type: event.details for event in worker.row.events.all()}
    begun, proposed = details["effect.begun"], details["effect.proposed"]
    assert (begun["summary"], begun["args"]) == ("Pay Ann", TO_A)
    assert details["effect.failed"]["result"] == "Account closed"
    assert (proposed["summaries"], proposed["args"]) == ({"credit": "Pay Bob"}, {"credit": TO_B})
