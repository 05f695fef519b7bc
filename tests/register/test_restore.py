"""After a restore, whatever could have begun since the backup is in doubt."""

import pytest

from tests.support.commands import command
from tests.support.doors import ok, refused

pytestmark = pytest.mark.django_db(transaction=True)
REFUND = {"name": "refund", "args": {"amount": 40}}


@pytest.fixture
def asked(api, configure):
    configure(gated_effects="refund")
    worker = api.start()
    ok(worker.stop("needs_approval", proposed=[REFUND]))
    yield worker
    assert command("verify_audit")[0] == 0


@pytest.mark.parametrize("approved_in_backup", [False, True])
@pytest.mark.parametrize(("verdict", "proceeds"), [("happened", False), ("did_not_happen", True)])
def test_a_proposal_needs_a_verdict(asked, approver, approved_in_backup, verdict, proceeds):
    if approved_in_backup:
        approver.approve(asked)
    command("after_restore")
    assert asked.effect("refund")["status"] == "in_doubt"
    assert approver.attempt(asked).status_code == 400
    approver.approve(asked, {"refund": verdict})
    assert ok(asked.successor().begin(**REFUND))["proceed"] is proceeds


def test_planned_and_failed_effects_are_in_doubt_and_done_ones_are_not(worker):
    ok(worker.begin("mail")), ok(worker.finish("mail", "failed")), ok(worker.finish("log"))
    command("after_restore")
    statuses = {effect["name"]: effect["status"] for effect in worker.view()["effects"]}
    assert statuses == {"credit": "in_doubt", "mail": "in_doubt", "log": "done"}


def test_did_not_happen_does_not_approve_an_effect_that_was_only_planned(
    worker, approver, configure
):
    configure(gated_effects="credit")
    command("after_restore"), command("after_restore")
    approver.approve(worker, {"credit": "did_not_happen"})
    refused(worker.successor().begin(), 409, "approval_required")


def test_an_old_failure_does_not_settle_the_doubt(worker):
    ok(worker.begin())
    command("after_restore")
    refused(worker.finish(outcome="failed"), 409, "run_stopped")
    assert ok(worker.finish())["status"] == "done"


def test_a_rejected_run_falls_into_doubt_when_it_is_reopened(asked, approver):
    approver.decide(asked, "reject")
    command("after_restore")
    approver.decide(asked, "reopen")
    assert asked.effect("refund")["status"] == "in_doubt"
