"""A limit on a whole call. Socket timeouts bound only each read, so a slow drip outlasts them."""

import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Self

SECONDS = 15.0

_calls: SimpleQueue["Deadline"] = SimpleQueue()
_started = threading.Lock()


class Deadline:
    def __init__(self) -> None:
        self.seconds = SECONDS
        self.passed = False
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self._deadline = time.monotonic() + self.seconds
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        if _started.acquire(blocking=False):
            threading.Thread(target=_keep_time, name="deadline", daemon=True).start()
        _calls.put(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        with self._lock:
            while self._sockets:
                self._sockets.pop().close()

    def watch(self, connection: socket.socket) -> None:
        with self._lock:
            if self.passed:
                raise TimeoutError
            # A duplicate, because TLS takes the original's descriptor over.
            self._sockets.append(connection.dup())

    def enforce(self) -> None:
        if self._ended.wait(self._deadline - time.monotonic()):
            return
        with self._lock:
            self.passed = True
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


def _keep_time() -> None:
    # Every call has the same limit, so the oldest is always the next to run out.
    while True:
        _calls.get().enforce()
