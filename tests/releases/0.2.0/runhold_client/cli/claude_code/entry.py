"""Where every hook starts. The usual case, a heartbeat, is dealt with here at little cost."""

import json
import os
import re
import sys
import threading
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from runhold_client.cli.claude_code import sessions
from runhold_client.cli.lease import LeaseFile

Payload = dict[str, Any]

OK, ERROR, BLOCK = 0, 1, 2
# Claude Code lets the tool run when a hook times out, so ours give up long before that.
TIMEOUT, CALL_TIMEOUT = 60, 4
# Seconds for which to expect no word: from a person who is away, and from a tool at work.
A_PERSON, A_TOOL = 7 * 86400, 3600
ASKS_A_PERSON = ("AskUserQuestion", "ExitPlanMode")
_ONLY_A_HEARTBEAT = (
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "UserPromptSubmit",
    "Notification",
    "Stop",
)


def hook(event: str) -> int:
    if event == "StopFailure":
        # Under -p, Claude Code ends this hook's process group before it could report.
        with suppress(OSError):
            os.setsid()
    try:
        payload = dict(json.loads(sys.stdin.buffer.read()))
    except (ValueError, TypeError):
        payload = None
    lease = _find_lease(payload or {})
    if not lease.path.exists() and event != "SessionStart":
        return OK
    _give_up_after(4 * call_timeout() + 1, event)
    with suppress(Exception):
        if payload and event in _ONLY_A_HEARTBEAT and _all_is_well(event, lease, payload):
            return OK
    from runhold_client.cli.claude_code import hooks

    return hooks.answer(event, lease, payload)


def next_within(event: str, payload: Payload) -> int | None:
    if event in ("SessionStart", "Stop", "Notification"):
        return A_PERSON
    if event != "PreToolUse":
        return None
    if payload.get("tool_name") in ASKS_A_PERSON:
        return A_PERSON
    milliseconds = payload.get("tool_input", {}).get("timeout")
    own_limit = int(milliseconds / 1000) + 60 if isinstance(milliseconds, int) else 0
    return min(max(own_limit, A_TOOL), A_PERSON)


def may_be_gated(tool: str, patterns: list[str]) -> bool:
    """The server decides. Every sign but a letter, a digit, _ or - counts as a wildcard here."""
    return any(
        fnmatchcase(tool.lower(), re.sub("[^a-z0-9_-]", "*", p.casefold())) for p in patterns
    )


def call_timeout() -> float:
    with suppress(ValueError):
        return min(max(float(os.environ.get("RUNHOLD_RETRY_FOR", "")), 1), CALL_TIMEOUT)
    return CALL_TIMEOUT


def _find_lease(payload: Payload) -> LeaseFile:
    """As a command would find it. The agent may also have left the project's folder."""
    folders = filter(None, [payload.get("cwd"), os.environ.get("CLAUDE_PROJECT_DIR")])
    found = [LeaseFile.find(Path(folder)) for folder in folders] or [LeaseFile.find()]
    return next((lease for lease in found if lease.path.exists()), found[0])


def _all_is_well(event: str, lease: LeaseFile, payload: Payload) -> bool:
    """Sends the heartbeat without importing requests. Anything unusual takes the long way."""
    import http.client

    held, url = lease.require(), urlsplit(os.environ["RUNHOLD_URL"].strip())
    has_proxy = any(name.lower() in (f"{url.scheme}_proxy", "all_proxy") for name in os.environ)
    if has_proxy and url.hostname not in ("localhost", "127.0.0.1"):
        return False
    if (
        not sessions.take_if_free(lease, held["id"], payload)
        or sessions.owner(lease, held["id"])["open"]
    ):
        return False
    kind = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}[url.scheme]
    server = kind(url.netloc, timeout=call_timeout())
    headers = {
        "Authorization": f"Bearer {os.environ['RUNHOLD_TOKEN']}",
        "Runhold-Lease": held["lease"],
    }

    def call(method: str, path: str, body: str | None = None) -> Any:
        server.request(method, f"{url.path.rstrip('/')}/api/v1{path}", body, headers)
        return json.loads(server.getresponse().read())

    body = json.dumps({"next_within": next_within(event, payload)})
    if call("POST", f"/runs/{held['id']}/heartbeat", body)["status"] != "running":
        return False
    return event != "PreToolUse" or not may_be_gated(
        payload["tool_name"], call("GET", "/me")["gated_patterns"]
    )


def _give_up_after(seconds: float, event: str) -> None:
    """A socket's timeout does not cover a name look-up, or a reply that trickles in."""

    def give_up() -> None:
        status = BLOCK if event == "PreToolUse" else ERROR
        try:
            from runhold_client.cli.claude_code import hooks

            hooks.failed(event, f"There was no answer in {seconds:.0f} seconds.")
        finally:
            os._exit(status)

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()
