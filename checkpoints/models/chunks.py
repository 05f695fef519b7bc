"""Large states, stored as pieces that a run's checkpoints share.

A state is cut where its content says, so text that is added or moved leaves the other pieces as
they were. The checkpoint then holds the numbers of its pieces.
"""

import base64
import hashlib
import json
import zlib
from itertools import accumulate, pairwise
from uuid import UUID

from django.db import models
from django.db.models import Max
from fastcdc import fastcdc

# No JSON starts like this, so the states that release 0.1.0 stored whole read as they are.
PACKED = "chunks:"
SMALLEST_PACKED = 4096
SMALLEST, USUAL, LARGEST = 512, 2048, 16384
_IN_ONE_QUERY = 5000


class StateChunk(models.Model):
    run = models.ForeignKey("Run", models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=32)
    data = models.BinaryField()

    class Meta:
        default_permissions = []
        constraints = [
            models.UniqueConstraint(fields=["run", "number"], name="chunk_number"),
            models.UniqueConstraint(fields=["run", "digest"], name="chunk_stored_once"),
        ]

    def __str__(self) -> str:
        return f"Chunk {self.number}"


class Pieces:
    """A state, cut up. That takes time, so it is done before the run's lock is taken."""

    def __init__(self, state: str) -> None:
        self.state = state
        data = state.encode() if len(state) >= SMALLEST_PACKED else b""
        cuts = fastcdc(data, SMALLEST, USUAL, LARGEST) if data else ()
        pieces = (data[cut.offset : cut.offset + cut.length] for cut in cuts)
        self.pieces = [(hashlib.sha256(piece).hexdigest()[:32], piece) for piece in pieces]

    def store(self, run_id: UUID) -> str:
        """Save the pieces that are new, under the run's lock, and give the checkpoint's value."""
        if not self.pieces:
            return self.state
        chunks, distinct = StateChunk.objects.filter(run=run_id), dict(self.pieces)
        digests, numbers = list(distinct), dict[str, int]()
        for start in range(0, len(digests), _IN_ONE_QUERY):
            known = chunks.filter(digest__in=digests[start : start + _IN_ONE_QUERY])
            numbers.update(known.values_list("digest", "number"))
        last = chunks.aggregate(last=Max("number"))["last"] or 0
        new = [digest for digest in digests if digest not in numbers]
        numbers |= {digest: number for number, digest in enumerate(new, last + 1)}
        StateChunk.objects.bulk_create(
            StateChunk(run_id=run_id, number=numbers[d], digest=d, data=zlib.compress(distinct[d]))
            for d in new
        )
        return PACKED + _as_list([numbers[digest] for digest, _ in self.pieces])


def unpack(run_id: UUID, stored: str | None, most_pieces: int | None = None) -> str | None:
    """The state as it was sent or, with `most_pieces`, its start."""
    if stored is None or not stored.startswith(PACKED):
        return stored
    wanted = _from_list(stored.removeprefix(PACKED))[:most_pieces]
    chunks, pieces = StateChunk.objects.filter(run=run_id), dict[int, bytes]()
    for start in range(0, len(wanted), _IN_ONE_QUERY):
        found = chunks.filter(number__in=wanted[start : start + _IN_ONE_QUERY])
        pieces |= {
            number: zlib.decompress(data) for number, data in found.values_list("number", "data")
        }
    return b"".join(pieces[number] for number in wanted).decode()


def _as_list(numbers: list[int]) -> str:
    """Each number as its step from the one before, which compresses to very little."""
    steps = [number - before for before, number in pairwise([0, *numbers])]
    return base64.b85encode(zlib.compress(json.dumps(steps).encode(), 9)).decode()


def _from_list(text: str) -> list[int]:
    return list(accumulate(json.loads(zlib.decompress(base64.b85decode(text)))))
