"""Quorum, narrowing, gates, and the decisions other than approval."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group

from checkpoints.models import Agent, Decision
from tests.support.doors import ok, refused

HAPPENED, DID_NOT = {"credit": "happened"}, {"credit": "did_not_happen"}
REFUND = {"name": "refund-1", "summary": "Refund the lamp", "args": {"amount": 59}}


def test_a_quorum_needs_different_people_who_saw_the_same_revision(second, worker, approver):
    ok(worker.stop())
    seen_early = second.form(worker)
    approver.approve(worker), approver.approve(worker)
    refused(worker.claim(), 409, "approval_required")
    assert Decision.objects.count() == 1
    assert "1 of 2 have approved" in second.read(worker.review_url)
    assert second.submit(worker, seen_early).status_code == 302
    assert [a["username"] for a in ok(worker.claim())["approved_by"]] == ["dana", "sam"]


def test_verdicts_wait_for_the_quorum_and_a_different_one_restarts_it(second, worker, approver):
    ok(worker.begin()), ok(worker.stop())
    approver.approve(worker, DID_NOT)
    second.approve(worker, HAPPENED)
    assert (worker.view()["status"], worker.effect()["status"]) == ("stopped", "in_doubt")
    approver.approve(worker, HAPPENED)
    assert (worker.view()["status"], worker.effect()["status"]) == ("approved", "done")


def test_one_rejection_closes_the_run_and_settles_nothing_alone(second, worker, approver):
    ok(worker.begin()), ok(worker.stop())
    approver.approve(worker, DID_NOT)
    second.decide(worker, "reject", HAPPENED)
    assert (worker.view()["status"], worker.effect()["status"]) == ("rejected", "in_doubt")


@pytest.mark.parametrize("meanwhile", ["a late report", "a day"])
def test_a_first_approval_does_not_outlast(second, worker, approver, clock, meanwhile, people):
    ok(worker.stop())
    approver.approve(worker)
    ok(worker.finish()) if meanwhile == "a late report" else clock(timedelta(hours=25))
    second.approve(worker)
    assert worker.view()["status"] == "stopped"


def test_a_run_narrows_the_policy_but_not_below_its_quorum(second, api, agent, people, approver):
    third = people("tess")
    agent.approvers.add(third.user)
    refused(api.post("/runs", {"goal": "x", "approvers": ["sam", "sam"]}), 422, "invalid")
    worker = api.start(approvers=["sam", "tess"])
    assert ok(worker.stop())["who_may_resume"] == ["sam", "tess"]
    assert approver.attempt(worker).status_code == 403
    assert [worker.id in person.read("/admin/") for person in (approver, second)] == [False, True]
    second.approve(worker), third.approve(worker)
    ok(worker.claim())


def test_a_gated_effect_begins_only_as_it_was_approved(configure, api, approver):
    configure(gated_effects="Refund-*\nwire[1]")
    worker = api.start()
    refused(worker.begin(**REFUND), 409, "approval_required")
    refused(worker.begin("wire[1]"), 409, "approval_required")
    ok(worker.begin("wire1")), ok(worker.finish("wire1"))
    ok(worker.stop("needs_approval", proposed=[REFUND, {"name": "refund-2"}]))
    page = approver.read(worker.review_url)
    assert all(text in page for text in ("Refund the lamp", "<dt>amount</dt><dd>59</dd>"))
    approver.approve(worker)

    successor = worker.successor()
    refused(successor.begin("refund-1", args={"amount": 590}), 409, "effect_changed")
    refused(successor.begin("refund-2", args={"amount": 590}), 409, "effect_changed")
    refused(successor.begin("refund-3"), 409, "approval_required")
    ok(successor.begin(**REFUND), 201), ok(successor.finish("refund-1"))
    assert "effect.conflict" not in worker.event_types()


def test_a_gated_effect_done_without_approval_is_a_conflict(configure, api):
    configure(gated_effects="refund")
    worker = api.start()
    ok(worker.finish("refund"))
    assert (worker.view()["reason"], worker.effect("refund")["status"]) == (
        "effect_conflict",
        "done",
    )


def test_an_administrator_may_do_everything_but_approve(worker, administrator, approver):
    shown = administrator.form(worker)
    ok(worker.checkpoint("verify")), ok(worker.begin())
    assert administrator.submit(worker, shown, "stop", comment="Hold on").status_code == 302
    refused(worker.heartbeat(), 409, "run_stopped")
    administrator.decide(worker, "reject", comment="No")
    administrator.decide(worker, "reopen")
    assert (worker.view()["reason"], worker.view()["detail"]) == ("manual", "Hold on")
    assert worker.event_types()[-1] == "run.stopped"
    approver.approve(worker, HAPPENED)
    administrator.decide(worker, "revoke")
    refused(worker.claim(), 409, "approval_required")
    approver.approve(worker)
    administrator.decide(worker, "reject")
    refused(worker.claim(), 409, "run_closed")


@pytest.mark.parametrize("decision", ["reject", "revoke", "stop", "reopen"])
def test_an_owner_whom_the_policy_does_not_name_decides_nothing(worker, owner, decision):
    assert owner.attempt(worker, decision).status_code == 403


def test_going_back_reruns_steps_and_never_the_ledger(worker, approver):
    ok(worker.checkpoint("verify", state=1, result="a"))
    ok(worker.checkpoint(kind="pre_risk", note={"rollback": "Reverse it"}))
    ok(worker.begin()), ok(worker.finish())
    ok(worker.checkpoint("pay", state=3, result="b", note={"now": "Paid"}))
    ok(worker.stop())
    assert "?resume_from=2" in approver.read(worker.review_url.replace("review", "checkpoints/2"))
    assert "from the step “pay”" in approver.read(worker.review_url + "?resume_from=2")
    assert worker.view()["next_step"] == "score"

    approver.approve(worker, resume_from=2)
    approver.decide(worker, "revoke")
    assert worker.view()["next_step"] == "score"
    approver.approve(worker, resume_from=2)
    successor = worker.successor()
    run = successor.document
    assert (run["next_step"], run["state"], run["results"]) == ("pay", 1, {"verify": "a"})
    assert (run["note"]["rollback"], run["note"]["now"]) == ("Reverse it", "")
    assert ok(successor.begin())["proceed"] is False

    assert ok(successor.checkpoint("score"))["seq"] == 4
    assert ok(successor.stop())["done"] == ["verify", "score"]
    assert approver.attempt(worker, resume_from=3).status_code == 400
    assert "since checkpoint 2" in approver.read(
        worker.review_url.replace("review", "checkpoints/4")
    )


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("change", "status"),
    [
        ("deactivate", "stopped"),
        ("delete", "stopped"),
        ("remove", "stopped"),
        ("quorum", "stopped"),
        ("add", "approved"),
        ("move to a group", "approved"),
    ],
)
def test_a_policy_change_voids_only_what_it_must(
    agent, worker, approver, administrator, change, status
):
    ok(worker.stop())
    approver.approve(worker)
    dana, root, group = approver.user, administrator.user, Group.objects.create(name="Payments")
    dana.groups.add(group)
    form = Agent.objects.values(
        "name", "owner", "idle_timeout", "approval_ttl", "remind_after"
    ).get()
    edits = {
        "remove": {"approvers": [root.pk]},
        "quorum": {"approvers": [dana.pk, root.pk], "quorum": 2},
        "add": {"approvers": [dana.pk, root.pk]},
        "move to a group": {"approver_groups": [group.pk]},
    }
    url, form = {
        "deactivate": (
            f"/admin/auth/user/{dana.pk}/change/",
            {"username": "dana", "first_name": "Dana", "email": dana.email},
        ),
        "delete": (f"/admin/auth/user/{dana.pk}/delete/", {"post": "yes"}),
    }.get(change) or (
        f"/admin/checkpoints/agent/{agent.pk}/change/",
        {**form, "quorum": 1, **edits[change]},
    )
    assert administrator.client.post(url, form).status_code == 302
    assert worker.view()["status"] == status
    assert (worker.claim().status_code == 200) is (status == "approved")
    assert Decision.objects.get().name == "Dana Example"


@pytest.mark.django_db(transaction=True)
def test_a_policy_change_makes_an_open_page_stale(agent, worker, approver, outsider):
    ok(worker.stop())
    shown = approver.form(worker)
    agent.approvers.add(outsider.user)
    assert approver.submit(worker, shown).status_code == 409


@pytest.mark.parametrize("named", ["person", "group"])
def test_deleting_the_last_approver_does_not_bring_the_owner_in(
    agent, worker, approver, owner, named
):
    ok(worker.stop())
    group = Group.objects.create(name="Payments")
    if named == "group":
        agent.approvers.clear(), agent.approver_groups.add(group)
    (group if named == "group" else approver.user).delete()
    assert (owner.attempt(worker).status_code, worker.id in owner.read("/admin/")) == (403, False)


def test_a_split_verdict_returns_the_run_to_whoever_was_outvoted(second, worker, approver):
    def queues():
        return [worker.review_url in person.read("/admin/") for person in (approver, second)]

    ok(worker.begin()), ok(worker.stop())
    approver.approve(worker, DID_NOT)
    assert queues() == [False, True]
    second.approve(worker, HAPPENED)
    assert queues() == [True, False]


def test_going_back_still_warns_of_an_effect_that_was_not_recorded(worker, approver):
    ok(worker.checkpoint("verify")), ok(worker.checkpoint("pay")), ok(worker.stop())
    assert "Side effect not recorded" in approver.read(worker.review_url + "?resume_from=1")


def test_a_summary_never_describes_other_arguments_than_those_shown(worker, approver):
    ok(worker.stop(proposed=[REFUND]))
    approver.approve(worker)
    successor = worker.successor()
    ok(successor.begin(**REFUND | {"summary": "Something else"}))
    assert ok(successor.finish("refund-1", "failed"))["summary"] == REFUND["summary"]
    ok(successor.stop(proposed=[{"name": "refund-1", "args": {"amount": 9000, "pad": "x" * 500}}]))
    page = approver.read(worker.review_url)
    assert (REFUND["summary"] in page, "<dt>amount</dt><dd>9000</dd>" in page) == (False, True)
