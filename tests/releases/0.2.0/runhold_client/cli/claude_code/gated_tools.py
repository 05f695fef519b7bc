"""Claude Code's tools that the agent's gates name: proposed with their input, and recorded."""

import json
from typing import Any

from runhold_client import effects
from runhold_client.attempt import Attempt
from runhold_client.calls import Call, Tool
from runhold_client.cli.claude_code import sessions
from runhold_client.cli.claude_code.entry import Payload
from runhold_client.cli.lease import LeaseFile
from runhold_client.cli.output import one_line
from runhold_client.errors import Denied

LONGEST_RESULT = 100_000


def begin(lease: LeaseFile, attempt: Attempt, payload: Payload) -> str | None:
    """None if the tool may run, and otherwise what to tell the model. Raises RunHeld."""
    held, tool = attempt.document, payload["tool_name"]
    with sessions.editing(lease, held["id"]) as record:
        run = attempt.connection.get(f"/runs/{held['id']}", large="omit")
        attempt = Attempt(attempt.connection, held | {"effects": run["effects"]})
        seen = {*record["told"], *record["open"].values()}
        call = Call(attempt, tool, _without_wording(tool, payload["tool_input"]), Tool(), seen=seen)
        name = call.line.name
        try:
            answer = call.propose() if call.may_repeat else effects.begin(attempt, call.request)
        except Denied:
            record["told"].append(name)
            return "A person denied this call, so it was not made. It should not be tried again."
        if isinstance(answer, effects.Held):
            raise answer.stop.result()
        if isinstance(answer, effects.Proceed):
            record["open"][payload["tool_use_id"]] = name
            return None
        record["told"].append(name)
    result = json.dumps(answer.result)
    if answer.settled_by:
        result = f"{answer.settled_by} confirmed it. Reference: {answer.reference or 'none'}."
    return (
        f"This call was made before, so it was not made again. Its result: {one_line(result, 5000)}"
    )


def finish(lease: LeaseFile, attempt: Attempt, payload: Payload) -> None:
    with sessions.editing(lease, attempt.document["id"]) as record:
        if name := record["open"].get(payload["tool_use_id"]):
            result = payload.get("tool_response")
            if len(text := json.dumps(result)) > LONGEST_RESULT:
                result = f"{text[:LONGEST_RESULT]}…"
            attempt.report(name, "done", result)
            record["told"].append(record["open"].pop(payload["tool_use_id"]))


def stop_if_unreported(lease: LeaseFile, attempt: Attempt, payload: Payload, why: str) -> bool:
    """A tool that failed, or that never reported, may have acted. Only a person can say."""
    with sessions.editing(lease, attempt.document["id"]) as record:
        ids = [payload["tool_use_id"]] if "tool_use_id" in payload else list(record["open"])
        names = [record["open"].pop(id) for id in ids if id in record["open"]]
    if names:
        attempt.stop(
            "error", f"The outcome of {', '.join(names)} is unknown. {one_line(why, 2000)}"
        )
    return bool(names)


def _without_wording(tool: str, given: dict[str, Any]) -> dict[str, Any]:
    """The model words a command's description anew each time, and it changes nothing."""
    return {name: value for name, value in given.items() if (tool, name) != ("Bash", "description")}
