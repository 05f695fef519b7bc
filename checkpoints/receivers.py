"""Ties changes of agents and accounts to history, and to the runs that they bear on."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.db.models.signals import post_delete, post_save, pre_delete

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
        post_delete.connect(_record_the_loss, named)
    post_save.connect(_restore_auditors, Group)


def _keep_the_owner_out(instance: Any, **kwargs: Any) -> None:
    instance.was_named_by = list(instance.approved_agents.all())
    instance.approved_agents.update(lost_an_approver=True)


def _record_the_loss(instance: Any, **kwargs: Any) -> None:
    """Django removes the links without a signal."""
    link = "approvers" if isinstance(instance, User) else "approver_groups"
    for agent in instance.was_named_by:
        changes = {link: {"removed": [str(instance)]}}
        installation.record("agent.changed", id=agent.pk, name=agent.name, changes=changes)


def _restore_auditors(instance: Group, **kwargs: Any) -> None:
    if instance.name == AUDITORS:
        ensure_auditors()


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
