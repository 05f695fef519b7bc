"""Effects: the two phases, fixed arguments, doubt, and late reports."""

import pytest

from tests.support.doors import ok, refused

HAPPENED, DID_NOT = {"credit": "happened"}, {"credit": "did_not_happen"}


@pytest.fixture
def in_doubt(worker):
    ok(worker.begin(args={"amount": 40}), 201)
    ok(worker.stop())
    assert worker.effect()["status"] == "in_doubt"
    return worker


def test_a_done_effect_is_never_cleared_again(worker, approver):
    first = ok(worker.begin(args={"amount": 40}), 201)
    assert first == {"proceed": True, "idempotency_key": worker.effect()["idempotency_key"]}
    ok(worker.finish(result={"ref": 7}))
    done = {"proceed": False, "result": {"ref": 7}, "idempotency_key": first["idempotency_key"]}
    assert ok(worker.begin(args={"amount": 40.0}), 200) == done
    refused(worker.finish(outcome="failed"), 409, "effect_not_open")
    ok(worker.finish(result={"ref": 8}))
    ok(worker.stop(proposed=[{"name": "credit", "args": {"amount": 99}}]))
    approver.approve(worker)
    assert ok(worker.successor().begin(), 200) == done


def test_an_open_effect_blocks_another_begin_and_completion(worker):
    ok(worker.begin())
    refused(worker.begin(), 409, "effect_open")
    refused(worker.begin(" credit "), 409, "effect_open")
    refused(worker.complete(), 409, "effect_open")


def test_a_failed_effect_begins_again_under_the_same_key(worker):
    first = ok(worker.begin())
    ok(worker.finish(outcome="failed"))
    assert ok(worker.begin(), 201) == first


def test_keys_differ_between_effects_and_runs(api, worker):
    begins = [worker.begin("a"), worker.begin("b"), api.start().begin("a")]
    assert len({ok(begin)["idempotency_key"] for begin in begins}) == 3


def test_done_needs_no_begin_but_failed_does(worker):
    refused(worker.finish("mail", "failed"), 409, "effect_not_open")
    assert ok(worker.finish("mail"))["status"] == "done"
    assert "effect.conflict" not in worker.event_types()


@pytest.mark.parametrize(
    ("args", "proceeds"),
    [
        ('{"to":"a","amount":40.10,"n":1}', True),
        ('{"n":1,"amount":40.1,"to":"a"}', True),
        ('{"to":"a","amount":40.1000000000000000001,"n":1}', False),
        ('{"to":"a","amount":"40.10","n":1}', False),
        ('{"to":"a","amount":40.10,"n":1.0}', True),
        ('{"to":"a","amount":401e-1,"n":0.1e1}', True),
        ('{"to":"a","amount":40.10,"n":true}', False),
        ("{}", False),
        ("null", False),
    ],
)
def test_arguments_are_fixed_once_given(worker, args, proceeds):
    ok(worker.post("effects/begin", '{"name":"credit","args":{"to":"a","amount":40.10,"n":1}}'))
    ok(worker.finish(outcome="failed"))
    again = worker.post("effects/begin", f'{{"name":"credit","args":{args}}}')
    if proceeds:
        ok(again, 201)
    else:
        refused(again, 409, "effect_changed")


def test_only_a_proposal_and_its_approval_change_arguments(worker, approver):
    ok(worker.begin(args={"amount": 40}))
    ok(worker.finish(outcome="failed"))
    ok(worker.stop("needs_approval", proposed=[{"name": "credit", "args": {"amount": 45}}]))
    approver.approve(worker)
    successor = worker.successor()
    refused(successor.begin(args={"amount": 40}), 409, "effect_changed")
    ok(successor.begin(args={"amount": 45}), 201)


def test_a_proposal_leaves_an_open_effect_in_doubt(worker):
    ok(worker.begin(args={"amount": 40}))
    ok(worker.stop(proposed=[{"name": "credit", "args": {"amount": 99}}]))
    assert (worker.effect()["status"], worker.effect()["args"]) == ("in_doubt", {"amount": 40})


@pytest.mark.parametrize(("verdict", "proceeds"), [(HAPPENED, False), (DID_NOT, True)])
def test_a_verdict_settles_a_doubt(in_doubt, approver, verdict, proceeds):
    approver.approve(in_doubt, verdict)
    assert ok(in_doubt.successor().begin(args={"amount": 40}))["proceed"] is proceeds


def test_did_not_happen_can_be_corrected_until_it_begins_again(in_doubt, approver):
    approver.approve(in_doubt, DID_NOT)
    second = in_doubt.successor()
    ok(second.stop(proposed=[{"name": "credit"}]))
    approver.approve(second, HAPPENED)
    third = second.successor()
    assert ok(third.begin(args={"amount": 40}))["proceed"] is False
    ok(third.stop())
    assert approver.attempt(third, verdicts=DID_NOT).status_code == 400
    assert third.effect()["status"] == "done"


@pytest.mark.parametrize("outcome", ["done", "failed"])
def test_a_late_report_settles_its_own_doubt(in_doubt, approver, outcome):
    shown = approver.form(in_doubt, DID_NOT)
    assert ok(in_doubt.finish(outcome=outcome))["status"] == outcome
    assert approver.submit(in_doubt, shown).status_code == 409
    assert "effect.conflict" not in in_doubt.event_types()


def test_a_late_report_voids_an_unclaimed_approval(worker, approver):
    ok(worker.stop())
    approver.approve(worker)
    ok(worker.finish())
    refused(worker.claim(), 409, "approval_required")
    assert worker.event_types()[-2:] == ["effect.done", "approval.lapsed"]


def test_a_late_report_that_agrees_leaves_the_approval_alone(in_doubt, approver):
    approver.approve(in_doubt, HAPPENED)
    before = in_doubt.view()
    ok(in_doubt.finish(result={"ref": 7}))
    assert in_doubt.view() == before
    assert in_doubt.row.events.get(type="effect.confirmed").details["result"] == {"ref": 7}
    ok(in_doubt.claim())


def test_a_late_result_fills_in_what_a_verdict_lacked(in_doubt, approver):
    approver.approve(in_doubt, HAPPENED)
    successor = in_doubt.successor()
    ok(in_doubt.finish(result={"ref": 7}))
    assert ok(successor.begin(), 200)["result"] == {"ref": 7}


def test_done_beats_a_verdict_and_voids_the_approval(in_doubt, approver):
    approver.approve(in_doubt, DID_NOT)
    ok(in_doubt.finish())
    assert in_doubt.event_types()[-3:] == ["effect.done", "effect.conflict", "approval.lapsed"]
    assert (in_doubt.view()["status"], in_doubt.effect()["status"]) == ("stopped", "done")


@pytest.mark.parametrize("newer", [None, "begun", "failed", "done"])
def test_done_beats_a_newer_attempt_and_stops_it(in_doubt, approver, newer):
    approver.approve(in_doubt, DID_NOT)
    successor = in_doubt.successor()
    if newer:
        ok(successor.begin(args={"amount": 40}))
    if newer in ("failed", "done"):
        ok(successor.finish(outcome=newer))
    ok(in_doubt.finish())
    ok(in_doubt.finish())
    run = successor.view()
    assert (run["status"], run["reason"]) == ("stopped", "effect_conflict")
    assert successor.effect()["status"] == "done"
    assert successor.event_types().count("effect.conflict") == 1


def test_the_second_of_two_payments_is_announced_too(in_doubt, approver):
    approver.approve(in_doubt, DID_NOT)
    successor = in_doubt.successor()
    ok(successor.begin(args={"amount": 40}))
    ok(in_doubt.finish(result="first"))
    ok(successor.finish(result="second"))
    assert successor.event_types().count("effect.conflict") == 2
    assert successor.effect()["result"] == "first"


def test_an_old_failure_does_not_clear_a_newer_begin(in_doubt, approver):
    approver.approve(in_doubt, DID_NOT)
    successor = in_doubt.successor()
    ok(successor.begin(args={"amount": 40}))
    refused(in_doubt.finish(outcome="failed"), 409, "lease_lost")
    assert successor.effect()["status"] == "begun"


def test_a_late_failure_does_not_undo_a_verdict(in_doubt, approver):
    approver.approve(in_doubt, HAPPENED)
    refused(in_doubt.finish(outcome="failed"), 409, "run_stopped")
    assert in_doubt.effect()["status"] == "done"


def test_done_is_recorded_after_the_run_has_closed(in_doubt, approver):
    approver.decide(in_doubt, "reject")
    ok(in_doubt.finish())
    assert (in_doubt.view()["status"], in_doubt.effect()["status"]) == ("rejected", "done")


def test_a_late_report_does_not_keep_a_silent_successor_alive(in_doubt, approver):
    approver.approve(in_doubt, HAPPENED)
    deadline = in_doubt.successor().row.deadline
    ok(in_doubt.finish("mail"))
    assert in_doubt.row.deadline == deadline


@pytest.mark.parametrize(("second", "status"), [("R-1", "running"), ("R-2", "stopped")])
def test_two_attempts_with_two_receipts_are_a_conflict(worker, approver, second, status):
    ok(worker.finish(result="R-1")), ok(worker.stop())
    approver.approve(worker)
    ok(worker.successor().finish(result=second))
    assert worker.view()["status"] == status
