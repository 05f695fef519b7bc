"""Keeps the search index up with history, from a task, so that no write waits for it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Max, Q

from checkpoints.common import exact_json
from checkpoints.models import Checkpoint, Effect, Event, Payload, Run, SearchEntry, chunks
from checkpoints.selectors.search import folded
from checkpoints.selectors.seen import LONGEST_READ, start_of
from checkpoints.transitions.change import locked

BATCH = 100
TURN_SECONDS = 1.5
# What an event holds that a person might search for.
_SEARCHED = (
    "name",
    "comment",
    "why",
    "args",
    "summary",
    "summaries",
    "result",
    "references",
    "questions",
    "answers",
    "choices",
)


def index_changed_runs() -> None:
    """Newest first, so that indexing old runs after an upgrade holds no new one up."""
    began, waiting = time.monotonic(), Run.objects.filter(needs_indexing=True).order_by("-id")
    while runs := list(waiting[:BATCH]):
        _index(runs)
        if time.monotonic() - began > TURN_SECONDS:
            return
        waiting = waiting.filter(id__lt=runs[-1].id)


def _index(runs: Sequence[Run]) -> None:
    words: dict[UUID, dict[str, None]] = defaultdict(dict)
    for run_id, text in _new_texts(runs):
        words[run_id] |= dict.fromkeys(folded(text).split())
    with transaction.atomic():
        # A locked run is being written to, and so must be read again anyway.
        now = locked(skip_locked=True).filter(id__in=[run.id for run in runs])
        lengths = dict(now.values_list("id", "history_length"))
        read = [run for run in runs if run.id in lengths]
        SearchEntry.objects.bulk_create(
            SearchEntry(
                run=run,
                history_length=run.history_length,
                last_seq=run.last_seq,
                words=" ".join(words[run.id]),
            )
            for run in read
            if words[run.id]
        )
        unchanged = [run.id for run in read if run.history_length == lengths[run.id]]
        Run.objects.filter(id__in=unchanged).update(needs_indexing=False)


def _new_texts(runs: Sequence[Run]) -> Iterator[tuple[UUID, str]]:
    entries = SearchEntry.objects.filter(run__in=runs).values_list("run")
    marks = {run: rest for run, *rest in entries.annotate(Max("history_length"), Max("last_seq"))}
    new = [run for run in runs if run.id not in marks]
    for run in new:
        yield run.id, " ".join([str(run.id), run.key or "", run.goal, *run.labels])
    for run_id, start in Payload.objects.filter(run__in=new).values_list("run", start_of("state")):
        yield run_id, _words_in(start)

    later_events, later_notes = Q(), Q()
    for run in runs:
        length, last_seq = marks.get(run.id, (0, 0))
        later_events |= Q(run=run, seq__gt=length)
        later_notes |= Q(run=run, seq__gt=last_seq)
    notes = Checkpoint.objects.filter(later_notes).exclude(note_words="")
    yield from notes.values_list("run", "note_words").iterator(20)
    # A flow saves its input with its first checkpoint.
    first = Checkpoint.objects.filter(later_notes, seq=1).exclude(state__startswith=chunks.PACKED)
    yield from (
        (run_id, _words_in(state)) for run_id, state in first.values_list("run", start_of("state"))
    )

    changed = defaultdict(set)
    for event in Event.objects.filter(later_events).exclude(type="checkpoint.saved").iterator(20):
        assert event.run_id is not None
        data = exact_json.loads(event.data)
        changed[event.run_id].update(data.get("effects", ()))
        person = event.actor.removeprefix("person:") if event.actor.startswith("person:") else ""
        values = [person, data.get("facts", {}).get("detail"), *map(data.get, _SEARCHED)]
        yield event.run_id, " ".join(_leaves(values))[:LONGEST_READ]
    for run_id, names in changed.items():
        if names:
            yield from ((run_id, text) for text in _of_effects(run_id, list(names)))


def _of_effects(run_id: UUID, names: list[str]) -> Iterator[str]:
    effects = Effect.objects.filter(run=run_id, name__in=names).only("run", "name", "summary")
    for effect in effects.annotate(given=start_of("args"), got=start_of("result")).iterator(20):
        yield from (effect.name, effect.summary, effect.idempotency_key)
        yield from (_words_in(effect.given), _words_in(effect.got))


def _words_in(start: str | None) -> str:
    if start is None or len(start) > LONGEST_READ:
        return start or ""
    return " ".join(_leaves(exact_json.loads(start)))


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif value is not None:
        yield str(value)
