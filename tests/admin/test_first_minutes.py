"""From a new installation to a first alert in the admin, pressing everything twice."""

import re

import pytest
from django.contrib.auth.models import User

from checkpoints.admin import connect
from checkpoints.models import Agent, Run
from notifications.models import Channel
from tests.support.alerts import add_channel, deliver
from tests.support.doors import Person, fields_of, ok

AGENTS, CHANNELS = "/admin/checkpoints/agent/", "/admin/notifications/channel/"


def secrets_in(page):
    return set(re.findall(r"rh[th]_[0-9a-f]{48}|whsec_[\w+/=]+", page.text))


def hidden(page, name):
    return {name: re.search(f'name="{name}" value="(\\w+)"', page)[1]}


def test_the_first_administrator_is_asked_who_they_are(db):
    first = Person(User.objects.create_superuser("admin"))
    assert "Who are you?" in first.read("/admin/")
    refused = first.client.post("/admin/about-you/", {"first_name": "Ada", "email": "ada"})
    assert "valid email" in refused.text
    first.client.post("/admin/about-you/", {"first_name": "Ada", "email": "ada@example.com"})
    assert "Who are you?" not in first.read("/admin/")
    assert User.objects.get().email == "ada@example.com"


@pytest.mark.parametrize(("choice", "got"), [("allow", "<dd>25</dd>"), ("deny", "<dd>false</dd>")])
def test_a_trial_alerts_people_and_starts_no_flow(
    agent, api, owner, approver, receivers, smtp, choice, got
):
    zap = receivers()
    add_channel("webhook", zap.url, events=["run.stopped", "run.approved", "run.completed"])
    ok(api.post("/subscriptions", {"url": zap.url, "event": "run.approved"}), 201)
    press = hidden(owner.read(f"{AGENTS}{agent.pk}/connect/"), "press")
    [url] = {owner.client.post(f"{AGENTS}{agent.pk}/trial/", press).url for _ in range(2)}
    deliver()
    assert "Trial" in smtp.to("dana@example.com")[0].get_body(["plain"]).get_content()

    finish = f"{AGENTS}{agent.pk}/trial/{Run.objects.get().id}/"
    assert "would be refused" in owner.client.post(finish, follow=True).text
    form = fields_of(approver.read(url))
    form |= {name: "25" for name in form if name.startswith("edit-")}
    form |= {name: choice for name, value in form.items() if value == "allow"}
    approver.client.post(url, form | {"decision": "approve"})
    assert "Show what the agent would get" in approver.read(url)
    assert ok(api.get("/runs", claimable="true"))["items"] == []
    assert ok(api.get("/alerts", type="run.approved")) == []
    assert api.post(f"/runs/{Run.objects.get().id}/claim").status_code == 404
    for _ in range(2):
        assert got in approver.client.post(finish, follow=True).text
    deliver()
    assert zap.received == []


@pytest.mark.parametrize("action", ["issue", "rotate"])
def test_a_second_press_issues_nothing_more(agent, api, owner, clock, action):
    url = f"{AGENTS}{agent.pk}/connect/"
    form = hidden(owner.read(url), "press")
    form[action] = "hook" if action == "issue" else agent.tokens.get().pk
    first, second = (owner.client.post(url, form) for _ in range(2))
    assert len(secrets_in(first)) == 1
    assert secrets_in(second) == secrets_in(first)
    clock(60)
    reloaded = owner.client.post(url, form, follow=True)
    assert "done before" in reloaded.text
    assert not secrets_in(reloaded)
    assert agent.tokens.count() == 2


def test_a_double_click_on_a_new_agent_still_shows_its_secrets(administrator):
    form = hidden(administrator.read(f"{AGENTS}add/"), "press")
    form |= {"name": "refunds", "owner": administrator.user.pk, "quorum": 1}
    form |= {"idle_timeout": 900, "approval_ttl": 3600, "remind_after": 3600}
    first, second = (administrator.client.post(f"{AGENTS}add/", form) for _ in range(2))
    assert len(secrets_in(first)) == 2
    assert secrets_in(second) == secrets_in(first)
    assert Agent.objects.count() == 1


def test_rotating_asks_first_and_tells_of_the_triggers_that_end(agent, api, owner, receiver):
    ok(api.post("/subscriptions", {"url": receiver.url, "event": "run.approved"}), 201)
    url, token = f"{AGENTS}{agent.pk}/connect/", agent.tokens.get()
    assert "This ends a trigger" in owner.read(f"{url}?rotate={token.pk}")
    ok(api.get("/me"))
    assert "run.approved ended with" in owner.client.post(url, {"rotate": token.pk}).text


def test_a_reload_neither_doubles_a_channel_nor_drops_its_old_secret(administrator, clock):
    form = {"kind": "webhook", "new_target": "https://example.com/in", "events": ["run.stopped"]}
    first, second = (administrator.client.post(f"{CHANNELS}add/", form) for _ in range(2))
    channel = Channel.objects.get(kind="webhook")
    assert secrets_in(first) == secrets_in(second) == {channel.secret}

    url = f"{CHANNELS}{channel.pk}/rotate/"
    confirmed = hidden(administrator.read(url), "replaces")
    first, second = (administrator.client.post(url, confirmed) for _ in range(2))
    clock(60)
    assert not secrets_in(administrator.client.post(url, confirmed, follow=True))
    assert not secrets_in(administrator.client.post(f"{CHANNELS}add/", form, follow=True))
    rotated = Channel.objects.get(kind="webhook")
    assert rotated.old_secret == channel.secret
    assert secrets_in(first) == secrets_in(second) == {rotated.secret}


def test_gates_on_one_line_each_gate(configure, worker):
    configure(gated_effects="refund, send_mail")
    assert worker.begin("send_mail").json()["code"] == "approval_required"


@pytest.mark.parametrize(
    ("host", "private"),
    [("127.0.0.1:8000", True), ("[::1]", True), ("runhold", True), ("runhold.example.com", False)],
)
def test_connect_warns_of_an_address_that_zapier_cannot_reach(
    agent, owner, settings, host, private
):
    assert connect.is_private(f"http://{host}") == private
    settings.RUNHOLD_BASE_URL = f"http://{host}"
    assert ("cannot reach" in owner.read(f"{AGENTS}{agent.pk}/connect/")) == private
