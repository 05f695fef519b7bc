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

from runhold_client.errors import RunClosed, RunHeld, RunholdError

HELD = {"approval_required", "lease_lost", "not_before", "not_stopped", "run_stopped"}
LONGEST_PAUSE = 2.0


class Connection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        retry_for: float = 120,
    ) -> None:
        url, token = _setting(url, "RUNHOLD_URL"), _setting(token, "RUNHOLD_TOKEN")
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise RunholdError(f"RUNHOLD_URL must start with http:// or https://, and is {url!r}.")
        if not (token.isascii() and token.isprintable()):
            raise RunholdError("RUNHOLD_TOKEN holds a stray character. Copy it again.")
        self.url = url.rstrip("/").removesuffix("/api/v1")
        self.timeout, self.retry_for = timeout, retry_for
        self._token = token
        self._local = threading.local()
        with requests.Session() as session:
            # Proxies and certificates are looked up once, and not on every call.
            self._options: Any = session.merge_environment_settings(self.url, {}, None, None, None)

    def get(self, path: str, **query: object) -> Any:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return self.call("GET", f"{path}?{given}" if given else path)

    def post(self, path: str, body: object = None, lease: str | None = None) -> Any:
        return self.call("POST", path, None if body is None else encode(body).encode(), lease)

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
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        if lease:
            headers["Runhold-Lease"] = lease
        if method == "POST" and once is None:
            headers["Idempotency-Key"] = uuid.uuid4().hex
        request = requests.Request(method, f"{self.url}/api/v1{path}", headers, data=data).prepare()

        give_up_at, pause = time.monotonic() + (0 if once else self.retry_for), 0.1
        while True:
            try:
                return self._send(request, once or self.timeout)
            except _TryAgain as failure:
                wait = max(failure.after, pause * random.uniform(0.5, 1))
                if time.monotonic() + wait > give_up_at:
                    message = f"Runhold at {self.url} did not take {method} {path}: {failure}"
                    raise RunholdError(message, "unreachable") from None
            time.sleep(wait)
            pause = min(pause * 2, LONGEST_PAUSE)

    def _send(self, request: requests.PreparedRequest, timeout: float) -> Any:
        if not hasattr(self._local, "adapter"):
            # An adapter, not a session: no redirect or .netrc can move or replace the token.
            self._local.adapter = requests.adapters.HTTPAdapter()
        try:
            response = self._local.adapter.send(request, timeout=timeout, **self._options)
            text = response.content.decode(errors="replace")
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise _TryAgain(error) from None
            cure = "Set REQUESTS_CA_BUNDLE if it comes from a private authority."
            raise RunholdError(f"{self.url}'s certificate is not trusted. {cure}") from error
        except requests.RequestException as error:
            raise _TryAgain(error) from None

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
    kind = RunClosed if code == "run_closed" else RunHeld if code in HELD else RunholdError
    link = problem.get("review_url")
    return kind(f"{message} {link}" if link and link not in message else message, code, problem)


def encode(value: object) -> str:
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


def _setting(given: str | None, name: str) -> str:
    value = (given or os.environ.get(name, "")).strip().strip("'\"")
    if not value:
        raise RunholdError(f"Set {name}. The agent's Connect page in Runhold shows how.")
    return value
