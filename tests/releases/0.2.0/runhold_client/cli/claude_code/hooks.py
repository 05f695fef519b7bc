"""What each of Claude Code's hooks does, when it takes more than a heartbeat."""

import json
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from runhold_client import client
from runhold_client.attempt import Attempt
from runhold_client.cli import server
from runhold_client.cli.claude_code import entry, gated_tools, messages, sessions
from runhold_client.cli.claude_code.entry import BLOCK, ERROR, OK, Payload
from runhold_client.cli.lease import LeaseFile
from runhold_client.cli.output import approvals, one_line, say
from runhold_client.cli.working import STATE_FILE
from runhold_client.connection import Connection
from runhold_client.errors import RunClosed, RunHeld, RunholdError

STALE_AFTER = 15 * 60
REASONS = {
    "rate_limit": "budget_cap",
    "billing_error": "budget_cap",
    "max_output_tokens": "context_limit",
}
_ONLY_READS_OR_ASKS = ("Read", "Glob", "Grep", "LS", "NotebookRead", "AskUserQuestion")
# These read a held run, or claim an approval that a person gave. Nothing may follow them.
_HARMLESS = re.compile(r"runhold-client (claim|status|handoff)( --json| --wait([ =][0-9]+)?)*")
_CHANGES_THE_RUN = re.compile(
    r"\brunhold-client\s+(--json\s+)?(claim|start|stop|complete|save|once|forget)\b"
)


def answer(event: str, lease: LeaseFile, payload: Payload | None) -> int:
    if event not in EVENTS:
        say(f"runhold-client: there is no hook {event!r}. Use: {', '.join(EVENTS)}.", sys.stderr)
        return ERROR
    try:
        if not lease.path.exists():
            _tell_model(messages.NO_RUN)
            return OK
        if payload is None:
            raise RunholdError("The hook's input is not a JSON object.")
        retry_for = min(server.retry_for(), entry.CALL_TIMEOUT)
        connection = Connection(timeout=entry.call_timeout(), retry_for=retry_for)
        attempt = Attempt(connection, lease.require())
        if not sessions.take_if_free(lease, attempt.document["id"], payload):
            return _in_another_session(event, attempt, payload)
        return EVENTS[event](lease, attempt, payload) or OK
    except Exception as error:
        if event == "PreToolUse" and (payload or {}).get("tool_name") in _ONLY_READS_OR_ASKS:
            return OK
        return failed(event, str(error))


def session_start(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    connection, held = attempt.connection, attempt.document
    run = connection.get(f"/runs/{held['id']}", large="omit")
    if run["status"] == "approved":
        lease.prepare()
        with suppress(RunHeld, RunClosed):
            lease.write(client.claim(connection, run["id"]).document)
        held, run = lease.require(), connection.get(f"/runs/{run['id']}", large="omit")
    # A rejection still binds the conversation that did the work.
    afresh = payload.get("source") in ("startup", "clear")
    if run["status"] == "completed" or (run["status"] == "rejected" and afresh):
        lease.retire(run["id"])
        _tell_model(messages.closed(run))
        return
    facts = [messages.standing(run, held["attempt"])]
    after_compaction = payload.get("source") == "compact"
    if messages.is_ours(run, held["attempt"]):
        facts += approvals(held.get("approved_by", []))
        with suppress(RunholdError):
            waits = None if after_compaction else entry.A_PERSON
            Attempt(connection, held).post("heartbeat", next_within=waits)
    # Claude Code discards what a PreCompact hook says, so the warning is given here.
    warning = _staleness(lease.root / STATE_FILE) if after_compaction else None
    try:
        handoff = server.handoff(connection, run["id"], "state", lease=held["lease"])
    except RunholdError as error:
        handoff = "\n".join([f"The handoff could not be read: {error}", *messages.ledger(run)])
    whole_file = lease.path.with_name(f"{lease.path.stem}-handoff.md")
    told = messages.fitted("\n".join(filter(None, [*facts, warning])), run, handoff, whole_file)
    _tell_model(told, warning)


def pre_tool_use(lease: LeaseFile, attempt: Attempt, payload: Payload) -> int:
    try:
        attempt.post("heartbeat", next_within=entry.next_within("PreToolUse", payload))
        if not _is_gated(attempt, payload):
            return OK
        refusal = gated_tools.begin(lease, attempt, payload)
        if refusal is None:
            attempt.post("heartbeat", next_within=entry.next_within("PreToolUse", payload))
            return OK
        return _block(refusal)
    except (RunHeld, RunClosed):
        run = attempt.connection.get(f"/runs/{attempt.document['id']}", large="omit")
    if run["status"] == "completed":
        lease.retire(run["id"])
        return OK
    tool = payload["tool_name"]
    if tool in _ONLY_READS_OR_ASKS and not _is_gated(attempt, payload):
        return OK
    if tool == "Bash" and _HARMLESS.fullmatch(payload["tool_input"]["command"]):
        return OK
    return _block(messages.standing(run, attempt.document["attempt"]))


def post_tool_use(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    gated_tools.finish(lease, attempt, payload)
    _heartbeat(attempt)


def post_tool_use_failure(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    with suppress(RunHeld, RunClosed):
        if not gated_tools.stop_if_unreported(lease, attempt, payload, str(payload.get("error"))):
            _heartbeat(attempt)


def turn_ended(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    with suppress(RunHeld, RunClosed):
        if not gated_tools.stop_if_unreported(lease, attempt, payload, "The turn ended first."):
            _heartbeat(attempt, entry.A_PERSON)


def session_end(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    with sessions.editing(lease, attempt.document["id"]) as record:
        record["pid"] = None
    with suppress(RunHeld, RunClosed):
        pre_compact(lease, attempt, payload)
    # Nobody is waited for now, so the idle timeout applies again.
    _heartbeat(attempt)


def pre_compact(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    state_file = lease.root / STATE_FILE
    if state_file.exists():
        server.save_note(attempt, state_file.read_bytes(), kind="periodic")


def stop_failure(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    if payload.get("agent_id"):
        # A subagent's error comes back to the session as a tool's result, and the session goes on.
        return
    error = str(payload.get("error") or "unknown")
    detail = f"Claude Code stopped on an API error: {error}. {payload.get('error_details') or ''}"
    with suppress(RunHeld, RunClosed):
        attempt.stop(REASONS.get(error, "error"), one_line(detail, 2000))


EVENTS: dict[str, Callable[[LeaseFile, Attempt, Payload], int | None]] = {
    "SessionStart": session_start,
    "UserPromptSubmit": lambda lease, attempt, payload: _heartbeat(attempt),
    "PreToolUse": pre_tool_use,
    "PostToolUse": post_tool_use,
    "PostToolUseFailure": post_tool_use_failure,
    "Notification": lambda lease, attempt, payload: _heartbeat(attempt, entry.A_PERSON),
    "Stop": turn_ended,
    "PreCompact": pre_compact,
    "StopFailure": stop_failure,
    "SessionEnd": session_end,
}


def _in_another_session(event: str, attempt: Attempt, payload: Payload) -> int:
    if event == "SessionStart":
        _tell_model(messages.NOT_THIS_SESSIONS)
    if event != "PreToolUse":
        return OK
    command = str(payload["tool_input"].get("command", ""))
    if _CHANGES_THE_RUN.search(command) or _is_gated(attempt, payload):
        return _block(messages.NOT_THIS_SESSIONS)
    return OK


def _is_gated(attempt: Attempt, payload: Payload) -> bool:
    return entry.may_be_gated(payload["tool_name"], attempt.connection.get("/me")["gated_patterns"])


def _heartbeat(attempt: Attempt, next_within: int | None = None) -> None:
    with suppress(RunHeld, RunClosed):
        attempt.post("heartbeat", next_within=next_within)


def _staleness(state_file: Path) -> str | None:
    if not state_file.exists():
        return f"There is no {STATE_FILE} to save at compaction. /checkpoint writes one."
    if (age := time.time() - state_file.stat().st_mtime) > STALE_AFTER:
        return (
            f"{STATE_FILE} is stale: it was last changed {age // 60:.0f} minutes ago, so later "
            "work is missing from the checkpoint. /checkpoint brings it up to date."
        )
    return None


def failed(event: str, why: str) -> int:
    # The way round a damaged lease is for a person, and is not told to the model.
    why = one_line(why.partition(" Run `runhold-client forget`")[0], 1000)
    if event == "SessionStart":
        _tell_model(f"The old run was not resumed. {messages.unchecked(why)}", messages.WAY_OUT)
        return OK
    if event == "PreToolUse":
        return _block(messages.unchecked(why))
    what = {"PreCompact": f"{STATE_FILE} was not saved", "StopFailure": "The run was not stopped"}
    say(f"{what.get(event, 'Runhold was not told')}: {why}", sys.stderr)
    return ERROR


def _block(why: str) -> int:
    say(why, sys.stderr)
    return BLOCK


def _tell_model(text: str, for_the_user: str | None = None) -> None:
    told = {"hookEventName": "SessionStart", "additionalContext": text}
    shown = {"systemMessage": for_the_user} if for_the_user else {}
    say(json.dumps({"hookSpecificOutput": told, **shown}), sys.stdout)
