"""A mistyped not-before time can be corrected, on the record, and only on purpose."""

import pytest

from checkpoints.history import verify
from tests.support.doors import ok, refused


@pytest.fixture
def mistyped(worker):
    ok(worker.stop("budget_cap", not_before="2207-01-31T09:00:00Z"))
    yield worker
    assert list(verify.problems()) == []


def page_of(worker):
    return f"/admin/checkpoints/run/{worker.id}/not-before/"


def correct(person, worker, to, **fields):
    form = {"revision": worker.row.revision, "not_before": to, "comment": "A typo"}
    return person.client.post(page_of(worker), form | fields)


def test_an_approval_does_not_lift_it(mistyped, approver):
    approver.approve(mistyped, not_before="")
    refused(mistyped.claim(), 409, "not_before")
    assert page_of(mistyped) in approver.read(mistyped.review_url)


@pytest.mark.parametrize("to", ["", "2020-01-31T09:00", "2020-01-31 09:00"])
def test_a_correction_is_recorded_and_approves_nothing(mistyped, approver, to):
    assert correct(approver, mistyped, to).status_code == 302
    event = mistyped.row.events.get(type="run.rescheduled")
    assert (event.actor, event.details["was"][:4]) == ("person:dana", "2207")
    refused(mistyped.claim(), 409, "approval_required")
    approver.approve(mistyped)
    ok(mistyped.claim())


def test_it_voids_the_approval_of_the_old_time(mistyped, approver):
    approver.approve(mistyped)
    correct(approver, mistyped, "")
    refused(mistyped.claim(), 409, "approval_required")


def test_reminders_count_from_the_new_time(mistyped, approver):
    correct(approver, mistyped, "")
    assert mistyped.row.remind_at.year < 2207


def test_pressing_twice_records_it_once(mistyped, approver):
    revision = mistyped.row.revision
    for _ in range(2):
        assert correct(approver, mistyped, "", revision=revision).status_code == 302
    assert mistyped.event_types().count("run.rescheduled") == 1


@pytest.mark.parametrize("to", ["03/04/2027", "soon", "0207-01-31 09:00"])
def test_a_time_that_is_unclear_is_refused_and_the_comment_is_kept(mistyped, approver, to):
    response = correct(approver, mistyped, to)
    assert (response.status_code, "A typo" in response.text) == (400, True)
    assert mistyped.row.not_before.year == 2207


def test_an_owner_whom_the_policy_does_not_name_cannot(mistyped, owner):
    assert correct(owner, mistyped, "").status_code == 403
    assert mistyped.row.not_before.year == 2207
