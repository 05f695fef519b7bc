"""One locked change to a run, committed together with its history and its duty to alert."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import JSONField, Model, QuerySet

from checkpoints.common import clock, plain_sql
from checkpoints.common.errors import Refusal
from checkpoints.common.signals import outbox_filled
from checkpoints.history import chain
from checkpoints.models import Agent, Effect, Event, EventType, Run, Status
from checkpoints.models.history import DECISION_MADE
from checkpoints.selectors import alert_facts

logger = logging.getLogger(__name__)

RUNHOLD = "runhold"
_ANNOUNCED = frozenset(EventType.values)
_COLUMNS = [field.attname for field in Run._meta.concrete_fields]
_JSON_COLUMNS = [f.attname for f in Run._meta.concrete_fields if isinstance(f, JSONField)]


class Change:
    def __init__(self, run: Run, actor: str, now: datetime | None = None) -> None:
        self.run = run
        self.actor = actor
        # Read after the lock was won, so that a run's history is in order of time.
        self.now = now or clock.now()
        self.events: list[tuple[str, dict[str, object]]] = []
        # New rows that nothing reads before the commit, and that are written with it.
        self.rows: list[Model] = []
        self._before = dict(vars(run))
        # Copied, so that an edit inside one of these shows as a change.
        self._before |= {name: deepcopy(self._before[name]) for name in _JSON_COLUMNS}
        self._open_effects: list[Effect] | None = None

    @classmethod
    def batch(cls, runs: Sequence[Run], actor: str) -> list["Change"]:
        """For runs that are locked already. Their open effects are read in one query."""
        begun = defaultdict(list)
        for effect in Effect.objects.filter(run__in=runs, status=Effect.Status.BEGUN):
            begun[effect.run_id].append(effect)
        now = clock.now()
        changes = [cls(run, actor, now) for run in runs]
        for change in changes:
            change._open_effects = begun[change.run.id]
        return changes

    def open_effects(self) -> list[Effect]:
        if self._open_effects is None:
            return list(self.run.effects.filter(status=Effect.Status.BEGUN))
        return self._open_effects

    def revise(self) -> None:
        """Raise the revision: once, however much this change does."""
        self.run.revision = self._before["revision"] + 1
        self.run.reviewed_revision = None

    def record(self, type: str, effects: Sequence[Effect] = (), **data: object) -> None:
        """Add an event. The `effects` that it changed are saved, and sealed into it."""
        if effects:
            self.revise()
            _save(effects)
            data["effects"] = {effect.name: effect.digest() for effect in effects}
        self.events.append((type, data))

    def changed_columns(self) -> dict[str, object]:
        now = vars(self.run)
        return {name: now[name] for name in _COLUMNS if now[name] != self._before[name]}


def _save(effects: Sequence[Effect]) -> None:
    """A stop may propose thousands, so they are not saved one by one."""
    columns = [field.attname for field in Effect._meta.concrete_fields if not field.primary_key]
    plain_sql.write(
        [
            plain_sql.update(effect, {name: getattr(effect, name) for name in columns})
            if effect.pk
            else plain_sql.insert(effect)
            for effect in effects
        ]
    )


def locked(*, skip_locked: bool = False) -> QuerySet[Run]:
    runs = Run.objects.select_related("agent")
    return runs.select_for_update(of=["self"], no_key=True, skip_locked=skip_locked)


@contextmanager
def changing(run_id: UUID, actor: str, agent: Agent | None = None) -> Iterator[Change]:
    """With `agent`, any other agent's run is as good as missing."""
    with transaction.atomic():
        found = plain_sql.lock_one(Run, id=run_id)
        if found is None:
            raise no_such_run(run_id)
        run, now = found
        if agent and run.agent_id != agent.pk:
            raise no_such_run(run_id)
        if agent:
            run.agent = agent
        change = Change(run, actor, now)
        yield change
        commit([change])


def no_such_run(run_id: UUID) -> Refusal:
    return Refusal("not_found", f"This agent has no run {run_id}. Check the id and the token.")


def commit(changes: Sequence[Change]) -> None:
    """Write the changes, inside the transaction that holds their runs' locks."""
    announced = [c.run for c in changes if any(type in _ANNOUNCED for type, _ in c.events)]
    facts_by_run = alert_facts.of_runs(announced) if announced else {}
    events, writes = [], []
    for change in changes:
        run = change.run
        if run.status == Status.RUNNING:
            run.deadline, _ = run.silent_at()
        if change.events:
            run.needs_indexing = True
        for type, data in change.events:
            data |= {"status": run.status, "attempt": run.attempt, "revision": run.revision}
            if type in _ANNOUNCED:
                data["facts"] = facts_by_run[run.id]
            event = chain.append(run, type, change.now, change.actor, data)
            # A decision that leaves the run waiting is no alert, but a live message shows it.
            is_partial = type == DECISION_MADE and run.id not in facts_by_run
            event.pending = type in _ANNOUNCED or is_partial
            if type == EventType.STOPPED and run.stopped_at == change.now:
                event.stop_reason, event.stop_agent_id = run.reason, run.agent_id
            events.append(event)
        if columns := change.changed_columns():
            writes.append(plain_sql.update(run, columns))
        writes += map(plain_sql.insert, change.rows)
    plain_sql.write([*writes, *map(plain_sql.insert, events)])
    if announced:
        transaction.on_commit(lambda: _announce(events))


def _announce(events: list[Event]) -> None:
    outbox_filled.send_robust(Event)
    for event in events:
        if event.pending:
            logger.info("%s run=%s by=%r", event.type, event.run_id, event.actor)
