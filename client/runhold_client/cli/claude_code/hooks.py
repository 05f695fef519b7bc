"""What Claude Code's hooks call. Each reads its event's payload from standard input."""

import json
import os
import re
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from runhold_client import client
from runhold_client.attempt import Attempt
from runhold_client.cli import exits, server
from runhold_client.cli.claude_code import messages
from runhold_client.cli.lease import LeaseFile
from runhold_client.cli.output import Output, approvals, one_line, say
from runhold_client.cli.working import STATE_FILE
from runhold_client.connection import Connection
from runhold_client.errors import RunClosed, RunHeld, RunholdError

Payload = dict[str, Any]

BLOCK = 2
# Claude Code lets the tool run when a hook times out, so ours give up long before that.
TIMEOUT, CALL_TIMEOUT = 60, 4
STALE_AFTER = 15 * 60
REASONS = {
    "rate_limit": "budget_cap",
    "billing_error": "budget_cap",
    "max_output_tokens": "context_limit",
}
# These read a held run, or claim an approval that a person gave. Nothing may follow them.
_HARMLESS = re.compile(r"runhold-client (claim|status|handoff)( --json)?")


def hook(options: Namespace, out: Output) -> int:
    event = options.event
    try:
        lease = LeaseFile.find(Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()))
        if lease.path.exists():
            _give_up_after(4 * _call_timeout() + 1, event)
            payload = json.loads(sys.stdin.buffer.read())
            attempt = Attempt(_connect(), lease.require())
            return EVENTS[event](lease, attempt, payload) or exits.OK
        if event == "SessionStart":
            _tell_model(messages.NO_RUN)
        return exits.OK
    except Exception as error:
        return _failed(event, str(error))


def session_start(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    connection, held = attempt.connection, attempt.document
    run = connection.get(f"/runs/{held['id']}")
    if run["status"] == "approved":
        lease.prepare()
        with suppress(RunHeld, RunClosed):
            lease.write(client.claim(connection, run["id"]).document)
        held, run = lease.require(), connection.get(f"/runs/{run['id']}")
    # A rejection still binds the conversation that did the work.
    afresh = payload.get("source") in ("startup", "clear")
    if run["status"] == "completed" or (run["status"] == "rejected" and afresh):
        lease.retire(run["id"])
        _tell_model(messages.closed(run))
        return
    facts = [messages.standing(run, held["attempt"])]
    if messages.is_ours(run, held["attempt"]):
        facts += approvals(held.get("approved_by", []))
        with suppress(RunholdError):
            Attempt(connection, held).post("heartbeat")
    if payload.get("source") == "compact" and (warning := _staleness(lease.root / STATE_FILE)):
        facts.append(warning)
    try:
        handoff = server.handoff(connection, run["id"], "state")
    except RunholdError as error:
        handoff = "\n".join([f"The handoff could not be read: {error}", *messages.ledger(run)])
    whole_file = lease.path.with_name(f"{lease.path.stem}-handoff.md")
    _tell_model(messages.fitted("\n".join(facts), run, handoff, whole_file))


def pre_tool_use(lease: LeaseFile, attempt: Attempt, payload: Payload) -> int:
    try:
        attempt.post("heartbeat")
        return exits.OK
    except (RunHeld, RunClosed):
        run = attempt.connection.get(f"/runs/{attempt.document['id']}")
    if run["status"] == "completed":
        lease.retire(run["id"])
        return exits.OK
    if payload["tool_name"] == "Bash" and _HARMLESS.fullmatch(payload["tool_input"]["command"]):
        return exits.OK
    say(messages.standing(run, attempt.document["attempt"]), sys.stderr)
    return BLOCK


def pre_compact(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    state_file = lease.root / STATE_FILE
    if warning := _staleness(state_file):
        say(json.dumps({"systemMessage": warning}), sys.stdout)
    if state_file.exists():
        server.save_note(attempt, state_file.read_bytes(), kind="periodic")


def stop_failure(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    error = str(payload.get("error") or "unknown")
    detail = f"Claude Code stopped on an API error: {error}. {payload.get('error_details') or ''}"
    with suppress(RunHeld, RunClosed):
        attempt.stop(REASONS.get(error, "error"), one_line(detail, 2000))


EVENTS: dict[str, Callable[[LeaseFile, Attempt, Payload], int | None]] = {
    "SessionStart": session_start,
    "PreToolUse": pre_tool_use,
    "PreCompact": pre_compact,
    "StopFailure": stop_failure,
}


def _staleness(state_file: Path) -> str | None:
    if not state_file.exists():
        return f"There is no {STATE_FILE} to save at compaction. /checkpoint writes one."
    if (age := time.time() - state_file.stat().st_mtime) > STALE_AFTER:
        return (
            f"{STATE_FILE} is stale: it was last changed {age // 60:.0f} minutes ago, so later "
            "work is missing from the checkpoint. /checkpoint brings it up to date."
        )
    return None


def _call_timeout() -> float:
    return min(max(server.retry_for(), 1), CALL_TIMEOUT)


def _connect() -> Connection:
    return Connection(timeout=_call_timeout(), retry_for=min(server.retry_for(), CALL_TIMEOUT))


def _give_up_after(seconds: float, event: str) -> None:
    """A socket's timeout does not cover a name look-up, or a reply that trickles in."""

    def give_up() -> None:
        try:
            _failed(event, f"There was no answer in {seconds:.0f} seconds.")
        finally:
            os._exit(BLOCK if event == "PreToolUse" else exits.ERROR)

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()


def _failed(event: str, why: str) -> int:
    why = one_line(why, 1000)
    if event == "SessionStart":
        _tell_model(f"The old run was not resumed. {messages.unchecked(why)}")
        return exits.OK
    if event == "PreToolUse":
        say(messages.unchecked(why), sys.stderr)
        return BLOCK
    what = f"{STATE_FILE} was not saved" if event == "PreCompact" else "The run was not stopped"
    say(f"{what}: {why}", sys.stderr)
    return exits.ERROR


def _tell_model(text: str) -> None:
    told = {"hookEventName": "SessionStart", "additionalContext": text}
    say(json.dumps({"hookSpecificOutput": told}), sys.stdout)
