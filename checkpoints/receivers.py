"""Ties changes of agents and accounts to history, and to the runs that they bear on."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.db.models.signals import pre_delete

from checkpoints.history import installation
from checkpoints.models import Agent, Rule, Token
from checkpoints.transitions import policies

AUDITORS = "Auditor"


def connect() -> None:
    settings = [f.name for f in Agent._meta.concrete_fields if f.editable and not f.primary_key]
    installation.watch(
        Agent, "agent", [*settings, "lost_an_approver"], links=["approvers", "approver_groups"]
    )
    installation.watch(Rule, "rule", ["agent", "effect", "argument", "above", "group", "quorum"])
    installation.watch(Token, "token", ["agent", "kind", "revoked_at"])
    account = ["username", "first_name", "last_name", "email"]
    rights = ["is_active", "is_staff", "is_superuser"]
    links = ["groups", "user_permissions"]
    installation.watch(User, "account", [*account, *rights], secrets=["password"], links=links)
    installation.watch(Group, "group", ["name"], links=["permissions"])
    installation.recorded.connect(_reconsider)
    for named in (User, Group):
        pre_delete.connect(_keep_the_owner_out, named)


def _keep_the_owner_out(instance: User | Group, **kwargs: Any) -> None:
    instance.approved_agents.update(lost_an_approver=True)


def _reconsider(type: str, **kwargs: Any) -> None:
    if type.startswith(("agent.", "rule.", "account.", "group.")):
        # After the commit: halfway through a form's save, a policy can name nobody.
        transaction.on_commit(policies.apply_changes)


def ensure_auditors(**kwargs: Any) -> None:
    """The group that sees every run and all history, and can change nothing."""
    create_permissions(apps.get_app_config("checkpoints"), verbosity=0)
    group, _ = Group.objects.get_or_create(name=AUDITORS)
    permission = Permission.objects.get(
        content_type__app_label="checkpoints", codename="view_event"
    )
    group.permissions.add(permission)
