"""Agents as code."""

import pytest
from django.contrib.auth.models import Group

from checkpoints.models import Agent, Event
from tests.support.commands import command

pytestmark = pytest.mark.django_db(transaction=True)

FILE = """
[agents.refunds]
owner = "olga"
approver_groups = ["Finance"]
gates = ["wire*"]
idle_timeout = 600
rules = [{ effect = "refund*", argument = "amount", above = 1000.50, group = "Finance" }]
"""


@pytest.fixture
def apply(agent, approver, tmp_path):
    approver.user.groups.add(Group.objects.create(name="Finance"))

    def run(text, *flags):
        (tmp_path / "agents.toml").write_text(text, "utf-8-sig")
        return command("apply", tmp_path / "agents.toml", *flags)

    return run


def test_it_adds_then_changes_and_is_harmless_when_repeated(apply):
    assert "rht_" not in apply(FILE, "--dry-run")[1]
    assert Agent.objects.count() == 1
    assert "token: rht_" in apply(FILE)[1]
    events = Event.objects.count()
    assert (apply(FILE), Event.objects.count()) == ((0, "Nothing needs changing.\n"), events)

    told = apply(FILE.replace("600", "60").replace("1000.50", "10"))[1]
    assert ("idle_timeout: 600 -> 60" in told, "rht_" in told) == (True, False)
    assert Agent.objects.get(name="refunds").rules.get().above == 10
    assert (Agent.objects.count(), Event.objects.last().actor) == (2, "command")


@pytest.mark.parametrize(
    ("more", "error"),
    [
        ('gate = ["a"]', "agents.disputes.gate is unknown. Use gates."),
        ('approvers = ["nobody"]', "agents.disputes.approvers: Nobody has the username"),
        ("quorum = 2", "lower the quorum"),
        ("idle_timeout = 0", "agents.disputes.idle_timeout: "),
        ('idle_timeout = "10m"', "agents.disputes.idle_timeout: "),
        ('rules = [{ effect = "a", above = 5, group = "Finance" }]', "rules.0.argument: Name"),
        ("owner = olga", "line 9"),
    ],
)
def test_an_error_names_the_key_and_changes_nothing(apply, more, error):
    status, told = apply(f"{FILE}[agents.disputes]\n{more}\n")
    assert (status, error in told, "rht_" in told) == (1, True, False), told
    assert Agent.objects.count() == 1
