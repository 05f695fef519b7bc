"""A limit on a whole call. Socket timeouts bound only each read, so a slow drip outlasts them."""

import socket
import threading
from contextlib import suppress
from typing import Self

SECONDS = 15.0


class Cutoff:
    def __init__(self) -> None:
        self.seconds = SECONDS
        self.passed = False
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self._timer = threading.Timer(self.seconds, self._cut)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._timer.cancel()
        with self._lock:
            while self._sockets:
                self._sockets.pop().close()

    def watch(self, connection: socket.socket) -> None:
        with self._lock:
            if self.passed:
                raise TimeoutError
            # A duplicate, because TLS takes the original's descriptor over.
            self._sockets.append(connection.dup())

    def _cut(self) -> None:
        with self._lock:
            self.passed = True
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
