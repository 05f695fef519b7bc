"""Removing old closed runs, whole. A tombstone keeps what must never be forgotten."""

from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from checkpoints.common import exact_json, invisible
from checkpoints.history import installation, verify
from checkpoints.models import Event, Run, Status, Tombstone
from checkpoints.transitions.change import locked

BATCH = 20


def prunable(runs: QuerySet[Run], closed_before: datetime, owed: Q) -> QuerySet[Run]:
    """`owed` picks the events whose alerts are still on their way."""
    unsent = Event.objects.filter(Q(pending=True) | owed, run=OuterRef("pk"))
    closed = runs.filter(status__in=[Status.COMPLETED, Status.REJECTED])
    return closed.filter(~Exists(unsent), closed_at__lt=closed_before).order_by("id")


def prune(ids: list[UUID], closed_before: datetime, owed: Q) -> Iterator[str | None]:
    """For each run looked at: None if it was removed, or else why it was kept."""
    for start in range(0, len(ids), BATCH):
        yield from _prune(ids[start : start + BATCH], closed_before, owed)


@transaction.atomic
def _prune(ids: list[UUID], closed_before: datetime, owed: Q) -> list[str | None]:
    tombstones, outcomes = [], []
    # Checked again under the lock: a rejected run may have been reopened.
    for run in prunable(locked().filter(id__in=ids), closed_before, owed):
        # Pruning must not bury tampering.
        problem = verify.problem_with(run.id, run.key)
        outcomes.append(problem)
        if problem is None:
            tombstones.append(_tombstone(run))
    if tombstones:
        Tombstone.objects.bulk_create(tombstones)
        Run.objects.filter(id__in=[tombstone.id for tombstone in tombstones]).delete()
        installation.record("runs.pruned", tombstones={str(t.id): t.digest() for t in tombstones})
    return outcomes


def _tombstone(run: Run) -> Tombstone:
    return Tombstone(
        id=run.id,
        agent_id=run.agent_id,
        key=run.key,
        plain_key=invisible.plain_if_different(run.key),
        status=run.status,
        effects=exact_json.dumps(dict(run.effects.values_list("name", "status"))),
        history_length=run.history_length,
        last_mac=run.events.get(seq=run.history_length).mac,
    )
