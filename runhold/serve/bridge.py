"""Between the network and Django.

The event loop takes each request in whole and sends each reply out, so a slow caller costs a
socket and never a thread. Django runs on a few lasting threads, which keep their database
connections. Its own ASGI handler would start a thread, and a connection, for every request.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection

from runhold.errors import FOR_PROGRAMS

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Scope]]
Send = Callable[[Scope], Awaitable[None]]

UPLOAD_SECONDS = 120
PATIENCE_SECONDS = 0.1
IN_MEMORY = 256 * 1024


class Bridge:
    def __init__(self) -> None:
        self.django = get_wsgi_application()
        # Or the first caller would wait half a second for the views to be imported.
        import_module(settings.ROOT_URLCONF)
        # Apart, so that a long export or a test alert never keeps an agent waiting.
        self.for_programs = ThreadPoolExecutor(settings.RUNHOLD_WEB_THREADS, "api")
        self.for_people = ThreadPoolExecutor(4, "admin")
        # SQLite has one writer, and any other busy thread takes the GIL from it in mid-write.
        self.in_turn = ThreadPoolExecutor(1, "api") if connection.vendor == "sqlite" else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        environ = _environ(scope)
        with SpooledTemporaryFile(IN_MEMORY) as body, SpooledTemporaryFile(IN_MEMORY) as reply:
            try:
                await _take_in(environ, receive, body)
            except (TimeoutError, ConnectionError):
                await send({"type": "http.response.start", "status": 408, "headers": _HANG_UP})
                await send({"type": "http.response.body"})
                return
            await send(await self._on_a_thread(environ, reply))
            more = True
            while more:
                chunk = reply.read(IN_MEMORY)
                more = len(chunk) == IN_MEMORY
                await send({"type": "http.response.body", "body": chunk, "more_body": more})

    async def _on_a_thread(self, environ: Scope, reply: IO[bytes]) -> Scope:
        for_programs = environ["PATH_INFO"].startswith(FOR_PROGRAMS)
        if for_programs and self.in_turn:
            job = self.in_turn.submit(self._answer, environ, reply)
            answer = asyncio.wrap_future(job)
            await asyncio.wait([answer], timeout=PATIENCE_SECONDS)
            # One that is still queued is stuck behind a slow request, and overtakes it.
            if not job.cancel():
                return await answer
        threads = self.for_programs if for_programs else self.for_people
        return await asyncio.wrap_future(threads.submit(self._answer, environ, reply))

    def _answer(self, environ: Scope, reply: IO[bytes]) -> Scope:
        start: Scope = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]], *error: object) -> Any:
            start["status"] = int(status[:3])
            start["headers"] = [(n.encode(), v.strip().encode("latin-1")) for n, v in headers]

        response: Any = self.django(environ, start_response)
        try:
            for chunk in response if environ["REQUEST_METHOD"] != "HEAD" else ():
                reply.write(chunk)
        finally:
            if hasattr(response, "close"):
                response.close()
        reply.seek(0)
        return start


_HANG_UP = [(b"connection", b"close"), (b"content-length", b"0")]


async def _take_in(environ: Scope, receive: Receive, body: IO[bytes]) -> None:
    """Reads no further than the limit. Django then sees the length, and answers 413."""
    limit = settings.RUNHOLD_MAX_BODY
    environ["wsgi.input"] = body
    if int(environ.get("CONTENT_LENGTH") or 0) > limit:
        return
    async with asyncio.timeout(UPLOAD_SECONDS):
        more = True
        while more and body.tell() <= limit:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ConnectionError
            body.write(message.get("body", b""))
            more = message.get("more_body", False)
    # A body that broke off must not pass for a shorter one.
    if body.tell() < int(environ.get("CONTENT_LENGTH") or 0):
        raise ConnectionError
    environ["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)


def _environ(scope: Scope) -> Scope:
    # Under a base URL with a path, some proxies strip that path and some pass it on.
    path, prefix = scope["path"], settings.FORCE_SCRIPT_NAME
    if prefix and f"{path}/".startswith(f"{prefix}/"):
        path = path.removeprefix(prefix)
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": path.encode(errors="replace").decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "REMOTE_ADDR": (scope["client"] or [""])[0],
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        # Unless a proxy says otherwise, a request came in as the base URL says.
        "wsgi.url_scheme": settings.RUNHOLD_BASE_URL.partition(":")[0],
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope["headers"]:
        # With an underscore, a header could pass for one that the proxy sets.
        if b"_" not in name:
            key = name.decode("latin-1").upper().replace("-", "_")
            key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
            earlier = (
                f"{environ[key]}{'; ' if key == 'HTTP_COOKIE' else ','}" if key in environ else ""
            )
            environ[key] = earlier + value.decode("latin-1")
    return environ
