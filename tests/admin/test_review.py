"""Deciding on the review page."""

import pytest
from django.contrib.auth.models import Group
from django.test import Client

from checkpoints.models import Decision
from tests.support.doors import ok, refused
from tests.support.site import PASSWORD


@pytest.fixture
def stopped(worker):
    ok(worker.stop(detail="The scorer timed out"))
    return worker


def test_a_signed_out_person_signs_in_and_lands_on_the_review(stopped):
    client = Client()
    [(login_url, _)] = client.get(stopped.view()["review_url"], follow=True).redirect_chain
    landed = client.post(login_url, {"username": "dana", "password": PASSWORD})
    assert landed.url == stopped.review_url


def test_doubts_must_be_settled_and_none_is_chosen_beforehand(worker, approver):
    ok(worker.begin())
    ok(worker.begin("mail"))
    ok(worker.stop())
    page = approver.read(worker.review_url)
    assert (page.count('type="radio"'), page.count(" checked>")) == (4, 0)

    refusal = approver.attempt(worker, verdicts={"credit": "happened"}, comment="Keep me")
    assert "mail" in refusal.context["error"]
    assert "Keep me</textarea>" in refusal.text
    assert refusal.text.count(" checked>") == 1
    assert approver.attempt(worker, verdicts={"credit": "happened", "mail": "?"}).status_code == 400
    assert (worker.effect()["status"], Decision.objects.count()) == ("in_doubt", 0)


def test_a_change_since_the_page_was_shown_refuses_the_approval(worker, approver):
    ok(worker.begin())
    ok(worker.stop())
    shown = approver.form(worker, {"credit": "did_not_happen"})
    ok(worker.finish("mail"))
    refusal = approver.submit(worker, shown)
    assert refusal.status_code == 409
    assert "changed after you opened it" in refusal.text
    assert " checked>" not in refusal.text
    assert worker.view()["status"] == "stopped"


@pytest.mark.parametrize(
    "fields", [{"revision": ""}, {"revision": "9" * 30}, {"decision": "yes"}, {"resume_from": 5}]
)
def test_a_broken_form_records_nothing(stopped, approver, fields):
    form = {**approver.form(stopped), "decision": "approve", **fields}
    assert approver.client.post(stopped.review_url, form).status_code == 400
    assert not Decision.objects.exists()


def test_rejecting_closes_the_run_with_the_comment(stopped, approver):
    approver.decide(stopped, "reject", comment="Settled by phone")
    assert (stopped.view()["status"], stopped.view()["detail"]) == ("rejected", "Settled by phone")
    refused(stopped.claim(), 409, "run_closed")


def test_only_those_whom_the_policy_names_approve(stopped, owner, administrator, outsider):
    for person in (owner, administrator, outsider):
        response = person.submit(stopped, {"revision": stopped.row.revision})
        assert response.status_code == 403
        assert "Dana Example (dana)" in response.text
        assert 'value="approve"' not in response.text
    assert stopped.view()["status"] == "stopped"


def test_a_named_group_approves(agent, stopped, outsider):
    group = Group.objects.create(name="Payments")
    agent.approver_groups.add(group)
    outsider.user.groups.add(group)
    assert stopped.view()["who_may_resume"] == ["dana", "otto"]
    outsider.approve(stopped)
    ok(stopped.claim())


def test_with_nobody_named_the_owner_alone_approves(agent, stopped, owner, approver):
    agent.approvers.clear()
    assert approver.attempt(stopped).status_code == 403
    owner.approve(stopped)
    ok(stopped.claim())


def test_an_empty_group_does_not_hand_the_run_to_the_owner(agent, stopped, owner):
    agent.approvers.clear()
    agent.approver_groups.add(Group.objects.create(name="Payments"))
    assert owner.attempt(stopped).status_code == 403


def test_a_claim_checks_the_policy_again(stopped, approver):
    approver.approve(stopped)
    type(approver.user).objects.filter(username="dana").update(is_active=False)
    refused(stopped.claim(), 409, "approval_required")
    assert stopped.event_types()[-1] == "approval.lapsed"


def test_the_form_needs_its_csrf_token(stopped, approver):
    form = approver.form(stopped)
    del form["csrfmiddlewaretoken"]
    approver.client.handler.enforce_csrf_checks = True
    assert approver.submit(stopped, form).status_code == 403
    assert not Decision.objects.exists()


def test_the_run_list_leads_to_the_review(stopped, approver, outsider):
    assert stopped.review_url in approver.read("/admin/checkpoints/run/?status__exact=stopped")
    assert stopped.review_url not in outsider.read("/admin/checkpoints/run/")
