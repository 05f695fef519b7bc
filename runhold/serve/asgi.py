"""The ASGI application that gunicorn serves: an adapter in front of Django's WSGI handler.

The event loop reads each request whole and sends each reply, so a slow caller costs a socket and
never a thread. Django runs on a few lasting threads, which keep their database connections. Its
own ASGI handler would start a thread, and a connection, for every request.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from importlib import import_module
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import django
from django.conf import settings

from runhold.handler import Handler
from runhold.serve.hearing import WebPulse
from runhold.serve.scheduler import Scheduler
from runhold.serve.wsgi import IN_MEMORY_BYTES, Environ, Reply

AsgiMessage = dict[str, Any]
Receive = Callable[[], Awaitable[AsgiMessage]]
Send = Callable[[AsgiMessage], Awaitable[None]]

UPLOAD_SECONDS = 120


class AsgiAdapter:
    def __init__(self, pulse: WebPulse) -> None:
        django.setup(set_prefix=False)
        self.scheduler = Scheduler(Handler(), pulse)
        # Imported now, or the first caller would wait half a second for the views.
        import_module(settings.ROOT_URLCONF)

    async def __call__(self, scope: AsgiMessage, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        environ = _environ(scope)
        with SpooledTemporaryFile(IN_MEMORY_BYTES) as body:
            try:
                await _read_body(environ, receive, body)
            except (TimeoutError, ConnectionError):
                await _hang_up(send)
                return
            reply = await self.scheduler.answer(environ)
        with reply.body:
            await _send_reply(reply, send)


async def _read_body(environ: Environ, receive: Receive, body: IO[bytes]) -> None:
    """Reads no further than the limit. Django then sees the length, and answers 413."""
    limit = settings.RUNHOLD_MAX_BODY
    declared_length = int(environ.get("CONTENT_LENGTH") or 0)
    environ["wsgi.input"] = body
    if declared_length > limit:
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
    if body.tell() < declared_length:
        raise ConnectionError
    environ["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)


async def _send_reply(reply: Reply, send: Send) -> None:
    headers = [(name.encode(), value.strip().encode("latin-1")) for name, value in reply.headers]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    more = True
    while more:
        chunk = reply.body.read(IN_MEMORY_BYTES)
        more = len(chunk) == IN_MEMORY_BYTES
        await send({"type": "http.response.body", "body": chunk, "more_body": more})


async def _hang_up(send: Send) -> None:
    headers = [(b"connection", b"close"), (b"content-length", b"0")]
    await send({"type": "http.response.start", "status": 408, "headers": headers})
    await send({"type": "http.response.body"})


def _environ(scope: AsgiMessage) -> Environ:
    # Under a base URL with a path, some proxies strip that path and some pass it on.
    path, prefix = scope["path"], settings.FORCE_SCRIPT_NAME
    if prefix and f"{path}/".startswith(f"{prefix}/"):
        path = path.removeprefix(prefix)
    return {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": path.encode(errors="replace").decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        # Unless a proxy says otherwise, a request came in as the base URL says.
        "wsgi.url_scheme": settings.RUNHOLD_BASE_URL.partition(":")[0],
        "wsgi.errors": sys.stderr,
        **_wsgi_headers(scope["headers"]),
    }


def _wsgi_headers(headers: list[tuple[bytes, bytes]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in headers:
        # WSGI spells `-` as `_`, so this header could pass for one that the proxy sets.
        if b"_" in name:
            continue
        key = name.decode("latin-1").upper().replace("-", "_")
        if key not in ("CONTENT_TYPE", "CONTENT_LENGTH"):
            key = f"HTTP_{key}"
        if key in found:
            separator = "; " if key == "HTTP_COOKIE" else ","
            found[key] += separator + value.decode("latin-1")
        else:
            found[key] = value.decode("latin-1")
    return found
