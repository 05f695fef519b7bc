"""The steps and effects that threads and tasks are carrying out, so that a stop can wait."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

Kind = Literal["step", "effect"]


@dataclass(eq=False)
class Work:
    """One call of `step` or `effect`."""

    kind: Kind
    name: str
    # Set when the caller is cancelled, and no longer waits for the outcome.
    abandoned: bool = False


_enclosing: ContextVar[tuple[Work, ...]] = ContextVar("runhold_enclosing_work", default=())


def enclosing() -> tuple[Work, ...]:
    """The steps and effects that the calling code is inside."""
    return _enclosing.get()


@contextmanager
def inside(work: Work) -> Iterator[None]:
    before = _enclosing.set((*enclosing(), work))
    try:
        yield
    finally:
        _enclosing.reset(before)


class UnderWay:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        # Counted, because an async effect is carried by a task and by a thread that can outlive it.
        self._carriers: Counter[Work] = Counter()
        self._changed_at = time.monotonic()

    def add(self, work: Work) -> None:
        with self.changed:
            self._carriers[work] += 1
            self.notify()

    def remove(self, work: Work) -> None:
        with self.changed:
            self._carriers[work] -= 1
            if self._carriers[work] <= 0:
                del self._carriers[work]
            self.notify()

    def notify(self) -> None:
        with self.changed:
            self._changed_at = time.monotonic()
            self.changed.notify_all()

    def effects(self) -> set[Work]:
        with self.changed:
            return {work for work in self._carriers if work.kind == "effect"}

    def wait_for_effects(self, seconds: float, apart_from: Collection[Work]) -> None:
        def finished() -> bool:
            return all(work in apart_from for work in self.effects())

        with self.changed:
            self.changed.wait_for(finished, min(seconds, threading.TIMEOUT_MAX))

    def wait_for_lull(self, lull: float, seconds: float, apart_from: Collection[Work]) -> None:
        """Wait until nothing has been under way for `lull` seconds, but no more than `seconds`."""
        give_up_at = time.monotonic() + seconds
        with self.changed:
            while True:
                until = give_up_at
                if all(work in apart_from for work in self._carriers):
                    until = min(give_up_at, self._changed_at + lull)
                left = until - time.monotonic()
                if left <= 0:
                    return
                self.changed.wait(left)
