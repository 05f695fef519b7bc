"""History as JSON Lines, and the check that nothing in an earlier export has been cut since."""

import json
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import Model, Q

from checkpoints.common import clock, exact_json
from checkpoints.history import verify
from checkpoints.models import Event, Installation, Run, Tombstone

FORMAT = 1
_JSON_COLUMNS = {"data", "note", "result", "state", "args", "plan", "verdicts", "effects"}
_JSON_COLUMNS |= {"other_args", "proposed_args", "questions", "answers", "choices", "seen"}
_LEFT_OUT = {"id", "pending", "note_words", "markdown", "plain_key", "plain_name"}


class NotAnExport(Exception):
    pass


def lines() -> Iterator[str]:
    for record in _records():
        yield exact_json.dumps(record) + "\n"


def _records() -> Iterator[dict[str, object]]:
    yield {"record": "export", "format": FORMAT, "at": clock.now()}
    yield from _chain(Installation.objects.first() or Installation(), None, None)
    chains = 1
    for run in Run.objects.select_related("agent", "payload").order_by("id").iterator(20):
        about: dict[str, object] = {
            "key": run.key,
            "agent": run.agent.name,
            "goal": run.goal,
            "status": run.status,
        }
        about |= {"labels": run.labels}
        yield _row("run", run.payload) | about
        for checkpoint in run.checkpoints.order_by("seq").iterator(20):
            yield _row("checkpoint", checkpoint) | {"state": exact_json.raw(checkpoint.whole_state)}
        yield from (_row("effect", effect) for effect in run.effects.all())
        yield from (_row("decision", decision) for decision in run.decisions.all())
        yield from _chain(run, run.id, run.key)
        chains += 1
    for tombstone in Tombstone.objects.order_by("id").iterator():
        yield _row("tombstone", tombstone) | {"run_id": tombstone.id}
        yield _head(tombstone.id, tombstone.key, tombstone.history_length, tombstone.last_mac)
        chains += 1
    yield {"record": "end", "chains": chains}


def _chain(
    owner: Run | Installation, run_id: UUID | None, key: str | None
) -> Iterator[dict[str, object]]:
    mac = None
    for event in Event.objects.filter(run=run_id).order_by("seq").iterator(200):
        mac = event.mac
        yield _row("event", event)
    yield _head(run_id, key, owner.history_length, mac)


def _head(run_id: UUID | None, key: str | None, length: int, mac: str | None) -> dict[str, object]:
    # The last MAC, and not the head derived from it: that would help to cut back to this point.
    return {"record": "head", "run_id": run_id, "key": key, "length": length, "mac": mac}


def _row(record: str, row: Model) -> dict[str, object]:
    names = (field.attname for field in row._meta.concrete_fields if field.name not in _LEFT_OUT)
    values = ((name, getattr(row, name)) for name in names)
    return {"record": record} | {
        n: exact_json.raw(v or None) if n in _JSON_COLUMNS else v for n, v in values
    }


def cut_since(export: Iterable[str]) -> Iterator[str]:
    """One line for each chain that no longer holds its exported head."""
    for head in _heads(export):
        events = Event.objects.filter(run=head["run_id"], seq=head["length"], mac=head["mac"])
        # Pruning is no cut, if the tombstone's chain had got at least as far.
        as_far = Q(history_length__gt=head["length"]) | Q(last_mac=head["mac"])
        pruned = Tombstone.objects.filter(as_far, id=head["run_id"])
        if head["length"] and not (events.exists() or pruned.exists()):
            whose = (
                verify.name(head["run_id"], head["key"]) if head["run_id"] else "The installation"
            )
            yield f"{whose}: event {head['length']} was cut or replaced since the export."


def _heads(export: Iterable[str]) -> Iterator[dict[str, Any]]:
    found, expected = 0, None
    for number, line in enumerate(export, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if record["record"] == "end":
                expected = record["chains"]
            if record["record"] != "head":
                continue
            head = {
                "run_id": record["run_id"] and UUID(record["run_id"]),
                "key": record["key"],
                "length": int(record["length"]),
                "mac": str(record["mac"]),
            }
        except verify.UNREADABLE:
            raise NotAnExport(f"Line {number} is not a record from export_audit.") from None
        found += 1
        yield head
    if found != expected:
        raise NotAnExport("It is incomplete: its last line, or some chain's head, is missing.")
