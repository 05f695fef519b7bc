"""What runs beside an agent's own code: heartbeats, and the answer to SIGTERM."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from runhold_client.connection import Connection
from runhold_client.errors import RunClosed, RunHeld, RunholdError

LONGEST_INTERVAL = 30


class Heartbeat:
    """Says that the worker is alive, until it is told to end or the run is taken away."""

    def __init__(self, connection: Connection, run_id: str, lease: str, idle_timeout: int) -> None:
        self._connection, self._path, self._lease = connection, f"/runs/{run_id}/heartbeat", lease
        # Two heartbeats can go missing before the run counts as silent.
        self._interval = min(idle_timeout / 4, LONGEST_INTERVAL)
        self._ended = threading.Event()
        self.lost: RunholdError | None = None

    def start(self) -> None:
        threading.Thread(target=self._beat, name="runhold-heartbeat", daemon=True).start()

    def end(self) -> None:
        self._ended.set()

    def _beat(self) -> None:
        while not self._ended.wait(self._interval):
            try:
                self._connection.call(
                    "POST", self._path, None, self._lease, once=self._interval * 2
                )
            except (RunHeld, RunClosed) as error:
                self.lost = error
                return
            except RunholdError:
                continue


class Terminated(SystemExit):
    def __str__(self) -> str:
        return "The process received SIGTERM."


# The open `with` blocks. Async runs do not end in the order in which they began.
_blocks: set[object] = set()


@contextmanager
def sigterm_raises() -> Iterator[None]:
    """By default SIGTERM ends Python with no clean-up. A program's own handler is left alone."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _terminate)
    block = object()
    _blocks.add(block)
    try:
        yield
    finally:
        _blocks.discard(block)
        if not _blocks:
            _restore_sigterm()


def _restore_sigterm() -> None:
    if signal.getsignal(signal.SIGTERM) == _terminate:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _after_fork() -> None:
    """The open blocks are the parent's, and a pool expects SIGTERM to end its workers."""
    _blocks.clear()
    _restore_sigterm()


def _terminate(number: int, frame: object) -> NoReturn:
    raise Terminated(128 + number)


# Windows cannot fork.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
