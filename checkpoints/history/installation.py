"""The installation's own chain: changes to agents, policies, accounts and channels."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from django.db import transaction
from django.db.models import Model, signals
from django.dispatch import Signal

from checkpoints.common import clock, keys
from checkpoints.history import chain
from checkpoints.models import Installation

# Who is making changes. The site sets it for each request, and each command for itself.
actor: ContextVar[str] = ContextVar("actor", default="runhold")
recorded = Signal()


@transaction.atomic
def record(type: str, **data: object) -> None:
    defaults = {"key_id": keys.key_id(keys.current())}
    installation, _ = Installation.objects.select_for_update().get_or_create(defaults=defaults)
    chain.append(installation, type, clock.now(), actor.get(), data).save()
    installation.save(update_fields=["history_length", "history_head"])
    recorded.send(Installation, type=type)


def watch(
    model: type[Model],
    noun: str,
    fields: Iterable[str],
    secrets: Iterable[str] = (),
    links: Iterable[str] = (),
) -> None:
    """Record every save and deletion of a model. Of `secrets`, only that they changed."""
    hidden = list(secrets)
    columns = [*fields, *hidden]
    related = [name for name in columns if model._meta.get_field(name).is_relation]

    def stored(pk: object) -> dict[str, Any]:
        return model._default_manager.filter(pk=pk).values(*columns).first() or {}

    def before_save(instance: Any, **kwargs: Any) -> None:
        instance._as_recorded = stored(instance.pk) if instance.pk else {}

    def after_save(instance: Any, created: bool, **kwargs: Any) -> None:
        was, now = instance._as_recorded, stored(instance.pk)
        changes = {
            name: "changed" if name in hidden else {"was": was.get(name), "now": now[name]}
            for name in columns
            if now[name] != was.get(name)
        }
        if changes:
            verb = "added" if created else "changed"
            names = {
                name: _named(model, name, changes[name]) for name in related if name in changes
            }
            about = {"id": instance.pk, "name": str(instance), "changes": changes}
            record(f"{noun}.{verb}", **about, **({"names": names} if names else {}))

    def after_delete(instance: Any, **kwargs: Any) -> None:
        record(f"{noun}.deleted", id=instance.pk, name=str(instance))

    signals.pre_save.connect(before_save, model, weak=False)
    signals.post_save.connect(after_save, model, weak=False)
    # After, so that every writer takes its row's lock first and the chain's second.
    signals.post_delete.connect(after_delete, model, weak=False)
    for link in links:
        _watch_link(model, noun, link)


def _named(model: type[Model], field: str, ids: Any) -> dict[str, str | None]:
    """An id means nothing to a reader, least of all once its row is deleted."""
    other: Any = model._meta.get_field(field).related_model
    rows = other._default_manager.in_bulk(filter(None, ids.values()))
    return {when: str(rows[pk]) if pk in rows else None for when, pk in ids.items()}


def _watch_link(owner: type[Model], noun: str, link: str) -> None:
    verbs = {"post_add": "added", "post_remove": "removed", "post_clear": "cleared"}

    def changed(instance: Model, action: str, model: type[Model], **kwargs: Any) -> None:
        if action not in verbs or kwargs["pk_set"] == set():
            return
        others = model._default_manager.filter(pk__in=kwargs["pk_set"] or ())
        ends = [[str(instance)], sorted(map(str, others))]
        owners, members = reversed(ends) if kwargs["reverse"] else ends
        change = {link: {verbs[action]: members}}
        which = {} if kwargs["reverse"] else {"id": instance.pk}
        record(
            f"{noun}.changed", **which, name=", ".join(owners) or f"every {noun}", changes=change
        )

    signals.m2m_changed.connect(changed, getattr(owner, link).through, weak=False)
