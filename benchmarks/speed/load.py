"""A load generator that is light enough to share the machine with the server."""

import re
import selectors
import socket
import statistics
import time
import uuid
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    path: str
    headers: dict[str, str]
    body: bytes

    def request(self) -> bytes:
        # Every call carries a new Idempotency-Key, as the client's do.
        headers = {"Host": "localhost", "Content-Length": len(self.body), **self.headers}
        headers |= {"Content-Type": "application/json", "Idempotency-Key": uuid.uuid4().hex}
        lines = [f"POST {self.path} HTTP/1.1", *(f"{n}: {v}" for n, v in headers.items()), "", ""]
        return "\r\n".join(lines).encode() + self.body


@dataclass
class Load:
    seconds: float = 0
    errors: int = 0
    latencies: list[float] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def median(self) -> float:
        return statistics.median(self.latencies)

    @property
    def p99(self) -> float:
        return statistics.quantiles(self.latencies, n=100)[98]


@dataclass
class _Caller:
    target: Target
    connection: socket.socket
    sent_at: float = 0
    reply: bytes = b""

    def send(self) -> None:
        self.reply, self.sent_at = b"", time.perf_counter()
        self.connection.sendall(self.target.request())

    def has_reply(self) -> bool:
        if not (data := self.connection.recv(65536)):
            raise ConnectionError("The server hung up.")
        self.reply += data
        head, gap, body = self.reply.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        return bool(gap and length and len(body) >= int(length[1]))


def drive(port: int, targets: list[Target], seconds: float = 60, most: int = 10**6) -> Load:
    """Keep one connection busy for each target, until the time or the count is up."""
    load, began = Load(), time.perf_counter()
    with selectors.DefaultSelector() as waiting:
        for target in targets:
            caller = _Caller(target, socket.create_connection(("127.0.0.1", port)))
            waiting.register(caller.connection, selectors.EVENT_READ, caller)
            caller.send()
        while waiting.get_map():
            if not (ready := waiting.select(60)):
                raise TimeoutError("The server stopped answering.")
            for caller in [key.data for key, _ in ready if key.data.has_reply()]:
                now = time.perf_counter()
                load.latencies.append(now - caller.sent_at)
                load.errors += not caller.reply.startswith(b"HTTP/1.1 201")
                if now - began < seconds and len(load.latencies) < most:
                    caller.send()
                else:
                    waiting.unregister(caller.connection)
                    caller.connection.close()
    load.seconds = time.perf_counter() - began
    return load
