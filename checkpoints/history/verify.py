"""Checks that the stored rows are the ones that history sealed."""

import hmac
import json
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, Max, OuterRef, Q

from checkpoints.common import exact_json, invisible, keys
from checkpoints.history import chain
from checkpoints.models import (
    Checkpoint,
    Decision,
    Effect,
    Event,
    EventType,
    Installation,
    Label,
    Run,
    Status,
    Tombstone,
)
from checkpoints.models.history import DECISION_MADE


class Broken(Exception):
    """The first thing found wrong with one chain."""


# Rows that were edited by hand can fail to load in any of these ways.
UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, zlib.error)


def problems() -> Iterator[str]:
    """One line for each chain that does not verify."""
    try:
        _verify_installation()
    except Broken as error:
        yield f"The installation's history: {error}"
    for run_id, key in Run.objects.order_by("id").values_list("id", "key").iterator():
        if problem := problem_with(run_id, key):
            yield problem
    yield from _orphans()


def problem_with(run_id: UUID, key: str | None) -> str | None:
    try:
        _verify_run(Run.objects.get(id=run_id))
    except Broken as error:
        return f"{name(run_id, key)}: {error}"
    except (*UNREADABLE, Run.payload.RelatedObjectDoesNotExist) as error:
        return f"{name(run_id, key)}: its rows cannot be read ({type(error).__name__})."
    return None


def name(run_id: object, key: str | None) -> str:
    return f"Run {run_id}" + (f" ({key!r})" if key else "")


def _verify_run(run: Run) -> None:
    sealed = _Sealed()
    for event in _walk(run, run.events.all()):
        sealed.take(event)
    if sealed.start != run.payload.start_digest():
        raise Broken("its key, goal, plan or input is not what it started with.")
    if sorted(Label.objects.filter(run=run).values_list("text", flat=True)) != run.labels:
        raise Broken("its labels were edited.")
    checkpoints = run.checkpoints.order_by("seq").iterator(chunk_size=5)
    _compare("checkpoint", sealed.checkpoints, {c.seq: c.digest() for c in checkpoints})
    decisions = dict(enumerate((decision.digest() for decision in run.decisions.all()), 1))
    _compare("decision", dict(enumerate(sealed.decisions, 1)), decisions)
    planned = {
        effect: Effect(name=effect, step=step["id"]).digest()
        for step in json.loads(run.payload.plan)
        for effect in step["effects"]
    }
    _compare("effect", planned | sealed.effects, {e.name: e.digest() for e in run.effects.all()})
    if sealed.result != keys.digest(run.payload.result):
        raise Broken("its result was edited.")
    if sealed.questions != json.loads(run.payload.questions):
        raise Broken("its questions were edited.")
    if exact_json.dumps(sealed.answers) != run.payload.answers:
        raise Broken("its answers were edited.")
    # In this order: the pointers are worked out from `set_aside`, once that has been checked.
    _require_fields(run, sealed.row)
    _require_fields(run, _pointers(run))
    _require_fields(run, {"reviewed_revision": _reviewed_revision(run)})
    plain_forms = [(run.plain_key, run.key), *run.effects.values_list("plain_name", "name")]
    if any(plain not in (None, invisible.plain_if_different(of)) for plain, of in plain_forms):
        raise Broken("its key or an effect's name was made to stand for another.")


def _require_fields(run: Run, expected: dict[str, Any]) -> None:
    for field, value in expected.items():
        if getattr(run, field) != value:
            raise Broken(f"its {field} is not what its history says.")


def _reviewed_revision(run: Run) -> int | None:
    if run.status != Status.APPROVED:
        return None
    return run.decisions.filter(kind=Decision.Kind.APPROVE).aggregate(last=Max("revision"))["last"]  # type: ignore[no-any-return]


def _pointers(run: Run) -> dict[str, Any]:
    """Where a claim finds the state and the note, going by checkpoints that have been verified."""
    kept = run.checkpoints.all()
    for first, last in run.set_aside:
        kept = kept.exclude(seq__range=(first, last))
    newest = run.checkpoints.order_by("-seq").values_list("seq", "saved_at").first()
    last_seq, saved_at = newest or (0, None)
    return {"last_seq": last_seq, "saved_at": saved_at} | kept.aggregate(
        state_seq=Max("seq", filter=Q(state__isnull=False)),
        note_seq=Max("seq", filter=Q(note__isnull=False)),
    )


class _Sealed:
    """What a run's events say its other rows should be."""

    def __init__(self) -> None:
        self.start: str | None = None
        self.result = keys.digest(None)
        self.checkpoints: dict[int, str] = {}
        self.decisions: list[str] = []
        self.effects: dict[str, str] = {}
        self.questions: list[Any] = []
        self.answers: dict[str, Any] = {}
        self.row: dict[str, Any] = {"set_aside": [], "detail": "", "is_widened": False}
        self.row |= dict.fromkeys(["reason", "not_before", "resume_from"])
        self._chosen_checkpoint: int | None = None

    def take(self, event: Event) -> None:
        data = event.details
        self.effects |= data.get("effects", {})
        self.row |= {
            f: data[f] for f in ("status", "attempt", "revision", "set_aside") if f in data
        }
        if "facts" in data:
            self.row |= {field: data["facts"][field] for field in ("reason", "detail")}
            self.row["not_before"] = _moment(data["facts"]["not_before"])
        if self.row["status"] != Status.APPROVED:
            self.row["resume_from"] = None
        if event.type == "run.started":
            self.start = data["digest"]
        elif event.type == "checkpoint.saved":
            self.checkpoints[data["seq"]] = data["digest"]
        elif event.type == DECISION_MADE:
            self.decisions.append(data["digest"])
            self._chosen_checkpoint = data["resume_from"]
        elif event.type == EventType.APPROVED:
            self.row["resume_from"] = self._chosen_checkpoint
        elif event.type == "question.asked":
            self.questions = data["questions"]
        elif event.type == "question.answered":
            self.questions = []
            self.answers |= exact_json.loads(event.data)["answers"]
        elif event.type == "run.widened":
            self.row["is_widened"] = True
        elif event.type == "run.rescheduled":
            self.row["not_before"] = _moment(data["to"])
        elif event.type == EventType.COMPLETED:
            self.result = data["digest"]


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _verify_installation() -> None:
    sealed: dict[str, str] = {}
    installation = Installation.objects.first() or Installation()
    for event in _walk(installation, Event.objects.filter(run=None)):
        sealed |= event.details.get("tombstones", {})
    stored = {str(tombstone.id): tombstone.digest() for tombstone in Tombstone.objects.iterator()}
    _compare("the tombstone of run", sealed, stored)


def _walk(owner: Run | Installation, events: Any) -> Iterator[Event]:
    """Each event in turn, once its link in the chain has been checked."""
    secrets = {keys.key_id(secret): secret for secret in keys.known()}
    head, length = "", 0
    for event in events.order_by("seq").iterator(chunk_size=200):
        length += 1
        if event.seq != length:
            raise Broken(f"event {length} was removed or moved.")
        if (secret := secrets.get(event.key_id)) is None:
            cure = "If the key was rotated, add the old one to RUNHOLD_OLD_SECRET_KEYS."
            raise Broken(f"event {length} is sealed with an unknown key. {cure}")
        if not hmac.compare_digest(event.mac.encode(), chain.mac(secret, head, event).encode()):
            raise Broken(f"event {length} was edited or moved.")
        head = chain.head_after(secret, event)
        yield event
    if (length, head) != (owner.history_length, owner.history_head):
        raise Broken(f"the events after number {length} were removed.")


def _compare(noun: str, sealed: dict[Any, str], stored: dict[Any, str]) -> None:
    for which in sealed | stored:
        if which not in stored:
            raise Broken(f"{noun} {which!r} was removed.")
        if which not in sealed:
            raise Broken(f"{noun} {which!r} was added.")
        if sealed[which] != stored[which]:
            raise Broken(f"{noun} {which!r} was edited.")


def _orphans() -> Iterable[str]:
    gone: set[object] = set()
    for model in (Event, Checkpoint, Effect, Decision):
        rows = model._default_manager.exclude(run=None).order_by()
        rows = rows.filter(~Exists(Run.objects.filter(id=OuterRef("run_id"))))
        gone.update(rows.values_list("run_id", flat=True).distinct())
    return [f"{name(run_id, None)}: the run itself was removed." for run_id in gone]
