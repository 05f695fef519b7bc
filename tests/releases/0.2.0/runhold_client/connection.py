"""HTTP to Runhold. A call is retried under one idempotency key, so it takes effect once."""

import json
import os
import random
import threading
import time
import uuid
from typing import Any
from urllib.parse import urlencode, urlsplit

import requests

from runhold_client.errors import Denied, RunClosed, RunHeld, RunholdError
from runhold_client.values import encode

HELD = {"approval_required", "lease_lost", "not_before", "not_stopped", "run_stopped"}
LONGEST_PAUSE = 2.0
REQUEST_ID = "Runhold-Request-Id"


class Connection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        retry_for: float = 120,
        finish_for: float = 30,
    ) -> None:
        url, token = _setting(url, "RUNHOLD_URL"), _setting(token, "RUNHOLD_TOKEN")
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise RunholdError(f"RUNHOLD_URL must start with http:// or https://, and is {url!r}.")
        if not (token.isascii() and token.isprintable()):
            raise RunholdError("RUNHOLD_TOKEN holds a stray character. Copy it again.")
        self.url = url.rstrip("/").removesuffix("/api/v1")
        self.timeout, self.retry_for, self.finish_for = timeout, retry_for, finish_for
        self._token = token
        self._local = threading.local()
        with requests.Session() as session:
            # Proxies and certificates are looked up once, and not on every call.
            self._options: Any = session.merge_environment_settings(self.url, {}, None, None, None)

    def get(self, path: str, **query: object) -> Any:
        given = urlencode({name: each for name, each in query.items() if each is not None}, True)
        return self.call("GET", f"{path}?{given}" if given else path)

    def post(self, path: str, body: object = None, lease: str | None = None) -> Any:
        if body is None:
            return self.call("POST", path, None, lease)
        return self.call("POST", path, encode(body).encode(), lease)

    def call(
        self,
        method: str,
        path: str,
        data: bytes | None = None,
        lease: str | None = None,
        *,
        content_type: str = "application/json",
        once: float | None = None,
    ) -> Any:
        """Gives parsed JSON, or text for Markdown. With `once`, one try of that many seconds."""
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": content_type,
            REQUEST_ID: uuid.uuid4().hex,
        }
        if lease:
            headers["Runhold-Lease"] = lease
        if method == "POST" and once is None:
            headers["Idempotency-Key"] = uuid.uuid4().hex
        request = requests.Request(method, f"{self.url}/api/v1{path}", headers, data=data).prepare()

        timeout, retry_for = self.timeout, self.retry_for
        if once is not None:
            timeout, retry_for = once, 0
        give_up_at = time.monotonic() + retry_for
        pause = 0.1
        while True:
            try:
                return self._send(request, timeout)
            except _TryAgain as failure:
                wait = max(failure.after, pause * random.uniform(0.5, 1))
                if time.monotonic() + wait > give_up_at:
                    message = f"Runhold at {self.url} did not take {method} {path}: {failure}"
                    raise RunholdError(message, "unreachable") from None
            time.sleep(wait)
            pause = min(pause * 2, LONGEST_PAUSE)

    def _adapter(self) -> requests.adapters.HTTPAdapter:
        """Each thread of each process has its own sockets, so that none reads another's reply."""
        if getattr(self._local, "pid", None) != os.getpid():
            # An adapter, not a session: no redirect or .netrc can move or replace the token.
            self._local.adapter = requests.adapters.HTTPAdapter()
            self._local.pid = os.getpid()
        adapter: requests.adapters.HTTPAdapter = self._local.adapter
        return adapter

    def _send(self, request: requests.PreparedRequest, timeout: float) -> Any:
        adapter = self._adapter()
        try:
            response = adapter.send(request, timeout=timeout, **self._options)
            text = response.content.decode(errors="replace")
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise _TryAgain(error) from None
            cure = "Set REQUESTS_CA_BUNDLE if it comes from a private authority."
            raise RunholdError(f"{self.url}'s certificate is not trusted. {cure}") from error
        except requests.RequestException as error:
            raise _TryAgain(error) from None

        # A 0.1.0 server, or a proxy's own error page, sends no id back.
        if response.headers.get(REQUEST_ID) not in (None, request.headers[REQUEST_ID]):
            # Every later reply on this socket would be out of step too.
            adapter.close()
            raise _TryAgain("the reply was to another request")
        return self._read(response, text)

    def _read(self, response: requests.Response, text: str) -> Any:
        status, kind = response.status_code, response.headers.get("Content-Type", "")
        # 429 is the one 4xx that asks to be retried.
        if status >= 500 or status == 429:
            after = response.headers.get("Retry-After", "")
            raise _TryAgain(f"{status} {text[:300]}", float(after) if after.isdecimal() else 0)
        if status < 300 and kind.startswith("text/markdown"):
            return text
        if "json" not in kind:
            message = f"{self.url} answered {status}, but not as Runhold does. Check RUNHOLD_URL."
            raise RunholdError(message, "too_large" if status == 413 else "misuse")
        try:
            document = json.loads(text)
        except ValueError:
            raise _TryAgain("the reply was cut short") from None
        if status >= 300:
            raise error_for(document)
        return document


class _TryAgain(Exception):
    def __init__(self, cause: object, after: float = 0) -> None:
        super().__init__(cause)
        self.after = after


def error_for(problem: dict[str, Any]) -> RunholdError:
    code, message = problem.get("code", "unknown"), problem.get("detail", str(problem))
    link = problem.get("review_url")
    if link and link not in message:
        message = f"{message} {link}"
    if code == "run_closed":
        return RunClosed(message, code, problem)
    if code == "effect_denied":
        return Denied(message, code, problem)
    if code in HELD:
        return RunHeld(message, code, problem)
    return RunholdError(message, code, problem)


def _setting(given: str | None, name: str) -> str:
    value = (given or os.environ.get(name, "")).strip().strip("'\"")
    if not value:
        raise RunholdError(f"Set {name}. The agent's Connect page in Runhold shows how.")
    return value
