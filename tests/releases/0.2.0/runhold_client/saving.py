"""Checkpoints on their way to the server, and step results on their way back."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping

from runhold_client.errors import RunholdError
from runhold_client.values import Json, encode

BATCH_ITEMS, BATCH_BYTES = 100, 1_000_000
# With this much waiting, a step waits for the server after all.
BUFFER_ITEMS, BUFFER_BYTES = 1000, 16_000_000


class BackgroundSaver:
    """Sends checkpoints in order and in batches, from a thread of its own."""

    def __init__(self, send: Callable[[list[str]], None]) -> None:
        self._send = send
        self._changed = threading.Condition()
        # Each checkpoint as JSON. It stays here until the server has taken it.
        self._waiting: deque[str] = deque()
        self._bytes = 0
        self._failure: RunholdError | None = None
        self._is_sending = False

    def add(self, checkpoint: Mapping[str, Json]) -> None:
        text = encode(checkpoint)
        with self._changed:
            self._changed.wait_for(self._has_room)
            self.raise_failure()
            self._waiting.append(text)
            self._bytes += len(text)
            if not self._is_sending:
                self._is_sending = True
                threading.Thread(target=self._drain, name="runhold-saves", daemon=True).start()

    def flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_sending)
        self.raise_failure()

    def raise_failure(self) -> None:
        """A failure lasts: a later step must not be saved after one that was lost."""
        if self._failure:
            raise self._failure

    def _has_room(self) -> bool:
        is_full = len(self._waiting) >= BUFFER_ITEMS or self._bytes >= BUFFER_BYTES
        return not (is_full and self._is_sending)

    def _drain(self) -> None:
        while batch := self._next_batch():
            try:
                self._send(batch)
            except RunholdError as error:
                error.add_note("An earlier step was being saved in the background, and was not.")
                self._failure = error
            with self._changed:
                for _ in batch:
                    self._bytes -= len(self._waiting.popleft())
                self._changed.notify_all()

    def _next_batch(self) -> list[str]:
        batch: list[str] = []
        with self._changed:
            size = 0
            for text in () if self._failure else self._waiting:
                size += len(text)
                if batch and (size > BATCH_BYTES or len(batch) == BATCH_ITEMS):
                    break
                batch.append(text)
            self._is_sending = bool(batch)
            self._changed.notify_all()
        return batch


class Results(Mapping[str, Json]):
    """Finished steps' results. A claim leaves large ones out, to be fetched when they are read."""

    def __init__(self, claim: Mapping[str, Json], fetch: Callable[[int], Json]) -> None:
        self._given: dict[str, Json] = dict(claim.get("results", {}))
        self._omitted: dict[str, int] = claim.get("omitted_results", {})
        self._fetch = fetch

    def keep(self, step: str, result: Json) -> None:
        self._given[step] = result

    def __getitem__(self, step: str) -> Json:
        return self._given[step] if step in self._given else self._fetch(self._omitted[step])

    def __contains__(self, step: object) -> bool:
        return step in self._given or step in self._omitted

    def __iter__(self) -> Iterator[str]:
        return iter({**self._given, **self._omitted})

    def __len__(self) -> int:
        return len(self._given.keys() | self._omitted.keys())
