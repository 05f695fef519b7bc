"""Calls a WSGI application, and keeps its whole reply."""

from collections.abc import Callable
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO, Any

Environ = dict[str, Any]
Application = Callable[[Environ, Any], Any]

# A longer body, of a request or of a reply, is kept in a temporary file.
IN_MEMORY_BYTES = 256 * 1024


@dataclass
class Reply:
    body: IO[bytes]
    status: int = 500
    headers: list[tuple[str, str]] = field(default_factory=list)


def call(application: Application, environ: Environ) -> Reply:
    """The caller closes the reply's body."""
    reply = Reply(SpooledTemporaryFile(IN_MEMORY_BYTES))  # noqa: SIM115

    def start_response(status: str, headers: list[tuple[str, str]], *error: object) -> None:
        reply.status, reply.headers = int(status[:3]), headers

    response = application(environ, start_response)
    try:
        if environ["REQUEST_METHOD"] != "HEAD":
            for chunk in response:
                reply.body.write(chunk)
    finally:
        if hasattr(response, "close"):
            response.close()
    reply.body.seek(0)
    return reply
