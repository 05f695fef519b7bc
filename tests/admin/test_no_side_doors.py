"""P1 and P2: nothing approves but a named person's POST of the review form."""

import html
import json
import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from checkpoints.credentials import tokens
from checkpoints.models import Checkpoint, Decision, Event, Run, Token
from notifications import transports
from tests.support import vendors
from tests.support.alerts import add_channel, deliver
from tests.support.doors import Person, ok, refused
from tests.support.receivers import text_of


def routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(entry.pattern).strip("^$")
        yield from routes(entry.url_patterns, route) if isinstance(entry, URLResolver) else [route]


def filled(route, values):
    route = re.sub(r"\(\?P<(\w+)>[^)]*\)", r"<\1>", route)
    return re.sub(
        r"<(?:(\w+):)?(\w+)>", lambda m: str(values.get(m[2], values.get(m[1], 1))), route
    )


def test_no_route_and_no_link_approves(
    agent, worker, approver, administrator, receiver, receivers, smtp, settings
):
    slack = vendors.Slack(receivers())
    settings.RUNHOLD_SLACK_API_URL = slack.url
    for kind, _ in transports.choices():
        target = {"email": "approvers", "slack_app": "C1"}.get(kind, receiver.url)
        add_channel(kind, target, secret=vendors.BOT_TOKEN if kind == "slack_app" else "k" * 32)
    ok(worker.checkpoint("verify", state={"private": "st4te"}, result="r3sult"))
    ok(worker.stop(proposed=[{"name": "credit", "args": {"iban": "4rgs"}}]))
    deliver()
    alerts = [request.body.decode() for request in receiver.received]
    alerts += map(json.dumps, slack.messages.values())
    alerts += [text_of(mail, kind) for mail in smtp.mail for kind in ("plain", "html")]
    assert len(alerts) == len(transports.choices()) + 1

    links = set()
    for alert in alerts:
        found = set(re.findall(r"http://testserver[^\s\"|<>\\)]*", html.unescape(alert)))
        assert found == {worker.view()["review_url"]}
        links |= found
        for secret in (worker.lease, worker.api.token, "st4te", "r3sult", "4rgs"):
            assert secret not in alert

    hook = tokens.issue(agent, Token.Kind.HOOK)
    values = {"run_id": worker.id, "uuid": worker.id, "agent_id": agent.pk, "secret": hook}
    urls = links | {filled(route, values) for route in routes()}
    assert worker.review_url in urls
    assert len(urls) > 40
    plea = {"decision": "approve", "revision": worker.row.revision, "status": "approved"}
    plea |= {"action": "approve", "event": "approve", "key": "dispute-4711"}
    bearer = {"Authorization": f"Bearer {worker.api.token}", "Runhold-Lease": worker.lease}
    before = worker.view()

    for url in sorted(urls):
        for client in (Client(), Client(headers=bearer), approver.client, administrator.client):
            for fetch in (client.get, client.head):
                assert fetch(url, plea).status_code < 500 or url == "/readyz", url
        # A new sign-in each time, because one of the routes signs out.
        for client in (Client(headers=bearer), Person(administrator.user).client):
            assert client.post(url, plea).status_code < 500, url
            assert client.post(url, plea, content_type="application/json").status_code < 500, url
        assert not Decision.objects.exists(), url
    assert worker.view() == before
    refused(worker.claim(), 409, "approval_required")


def test_a_superuser_cannot_edit_delete_or_bulk_approve(worker, administrator):
    ok(worker.checkpoint("verify"))
    ok(worker.stop())
    before = (worker.view(), worker.event_types())
    post, base = administrator.client.post, "/admin/checkpoints/run/"
    post(f"{base}{worker.id}/change/", {"status": "approved"})
    post(f"{base}{worker.id}/delete/", {"post": "yes"})
    for action in ("delete_selected", "approve", "approve_selected"):
        post(base, {"action": action, "_selected_action": worker.id, "post": "yes"})
    post(f"/admin/checkpoints/agent/{worker.row.agent_id}/delete/", {"post": "yes"})
    post(f"/admin/auth/user/{worker.row.agent.owner_id}/delete/", {"post": "yes"})
    assert (worker.view(), worker.event_types()) == before
    assert Run.objects.count() == 1


@pytest.mark.parametrize("model", [Event, Checkpoint, Decision])
def test_history_rows_refuse_edits(worker, approver, model):
    ok(worker.checkpoint())
    approver.decide(worker, "stop")
    row = model.objects.first()
    for change in (row.save, row.delete):
        with pytest.raises(TypeError, match="never"):
            change()
