import io
import json

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client

from checkpoints.models import Agent, Token
from notifications.models import Channel

pytestmark = pytest.mark.django_db(transaction=True)


def run(line, *more):
    output = io.StringIO()
    call_command(*line.split(), *more, stdout=output, stderr=output)
    return output.getvalue()


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("RUNHOLD_PASSWORD", "a long and unusual passphrase")


def test_add_user():
    run("add_user dana --email dana@example.com --group Payments --name", "Dana de la Rosa")
    dana = User.objects.get()
    assert (dana.get_full_name(), dana.groups.get().name) == ("Dana de la Rosa", "Payments")
    assert (dana.is_staff, dana.is_superuser) == (True, False)
    assert dana.check_password("a long and unusual passphrase")


def test_add_agent_prints_tokens_that_are_stored_hashed(owner, approver):
    added = json.loads(run("add_agent pay --owner olga --approver dana --idle-timeout 60 --json"))
    me = Client().get("/api/v1/me", headers={"Authorization": f"Bearer {added['token']}"}).json()
    assert (me["who_may_resume"], me["idle_timeout"]) == (["dana"], 60)
    hook_secret = added["hook_url"].removeprefix("http://testserver/hooks/")
    assert not any(
        secret in str(Token.objects.values()) for secret in (added["token"], hook_secret)
    )
    as_bearer = {"Authorization": f"Bearer {hook_secret}"}
    assert Client().get("/api/v1/me", headers=as_bearer).status_code == 401


def test_add_channel(agent):
    line = "add_channel webhook http://127.0.0.1:9/in --agent disputes --json --events"
    added = json.loads(run(line, "run.stopped, run.completed"))
    channel = Channel.objects.get()
    assert (added["secret"], channel.agent) == (channel.secret, agent)
    assert channel.events == ["run.stopped", "run.completed"]


def test_addresses_as_people_paste_them():
    run("add_channel email", "Ops Desk <ops@example.com>; risk@example.com,\nApprovers,")
    assert Channel.objects.get().target == "ops@example.com, risk@example.com, approvers"


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("add_user dana --name D --email d@example.com", "already exists"),
        (
            "add_user passphrase --name a-long-and-unusual-passphrase --email e@example.com",
            "similar",
        ),
        ("add_user eve --name E --email nonsense", "email"),
        ("add_agent disputes --owner olga", "already exists"),
        ("add_agent new --owner nobody", "add_user"),
        ("add_agent new --owner olga --approver nobody", "nobody"),
        ("add_agent new --owner olga --approver-group Nope", "no group"),
        ("add_agent new --owner olga --idle-timeout 0", "idle-timeout"),
        ("add_agent new --owner olga --quorum 2", "quorum is 2"),
        ("add_channel slack hooks.slack.com/services/x", "https://"),
        ("add_channel email nonsense", "not an address"),
        ("add_channel email a@example.com --agent nope", "no agent"),
        ("add_channel email a@example.com --events run.stoped", "run.stopped"),
    ],
)
def test_a_wrong_command_says_why_and_adds_nothing(agent, line, says):
    with pytest.raises(CommandError, match=says):
        run(line)
    assert [model.objects.count() for model in (User, Agent, Channel)] == [2, 1, 0]
