"""The results in a reply. However many and large they are, only a few are in memory at once."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Length

from checkpoints.common.exact_json import Later, Raw
from checkpoints.models import Checkpoint, Effect, Run
from checkpoints.rules import progress

# Characters of results that are read at once. Those past this count as large.
AT_ONCE = 4_000_000
_IN_ONE_QUERY = 5000

Result = Raw | Later | None


def of_effects(runs: Sequence[Run]) -> dict[int, Result]:
    """By each effect's primary key."""
    having = Effect.objects.filter(run__in=runs, result__isnull=False)
    return _read(Effect.objects.all(), dict(having.values_list("pk", Length("result"))))


def of_steps(run: Run) -> dict[str, tuple[int, Result]]:
    """For each finished step, its latest result and the checkpoint that holds it."""
    finished = progress.counting(run).filter(finished=True).order_by("seq")
    latest: dict[str, tuple[int, int, int]] = {}
    for step, seq, pk, length in finished.values_list("step", "seq", "pk", Length("result")):
        if length or step not in latest:
            latest[str(step)] = (seq, pk, length)
    lengths = {pk: length for _, pk, length in latest.values() if length}
    results = _read(Checkpoint.objects.all(), lengths)
    return {step: (seq, results.get(pk)) for step, (seq, pk, _) in latest.items()}


def _read(rows: QuerySet[Any], lengths: dict[int, int]) -> dict[int, Result]:
    results: dict[int, Result] = {}
    small, room = [], AT_ONCE
    for pk in sorted(lengths, key=lengths.__getitem__):
        room -= lengths[pk]
        if room >= 0:
            small.append(pk)
        else:
            results[pk] = Later(partial(_read_one, rows, pk))
    for start in range(0, len(small), _IN_ONE_QUERY):
        found = rows.filter(pk__in=small[start : start + _IN_ONE_QUERY]).values_list("pk", "result")
        results |= {pk: Raw(text) for pk, text in found if text}
    return results


def _read_one(rows: QuerySet[Any], pk: int) -> str | None:
    result: str | None = rows.filter(pk=pk).values_list("result", flat=True).first()
    return result
