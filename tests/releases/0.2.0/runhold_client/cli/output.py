"""What the command prints: sentences for people, or JSON for programs."""

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TextIO

from runhold_client.cli import exits
from runhold_client.errors import RunholdError

# An agent's text must not move the cursor, retitle the terminal or reverse what follows it.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Output:
    as_json: bool

    def report(self, data: Mapping[str, Any], text: str, *, aside: bool = False) -> None:
        """`aside` leaves standard output to the program that the command ran."""
        if self.as_json:
            shown = {name: value for name, value in data.items() if name != "lease"}
            say(json.dumps(shown), sys.stdout)
        else:
            say(text, sys.stderr if aside else sys.stdout)

    def fail(self, error: RunholdError) -> int:
        code = exits.for_error(error)
        about = {"run_id": error.run_id, "review_url": error.review_url}
        data = {"error": error.code, "message": str(error), "exit_code": code, **about}
        self.report(data, f"runhold-client: {error}", aside=True)
        return code


def say(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    shown = plain(text).rstrip("\n").encode(encoding, "backslashreplace").decode(encoding)
    print(shown, file=stream, flush=True)


def plain(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, longest: int = 200) -> str:
    line = plain(" ".join(text.split()))
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def name_of(run: Mapping[str, Any]) -> str:
    return one_line(run["key"] or run["id"])


def summary(run: Mapping[str, Any]) -> str:
    why = f" ({run['reason']})" if run["reason"] else ""
    facts = [
        ("Goal", run["goal"]),
        ("Detail", run["detail"]),
        ("Not before", run["not_before"]),
        ("Last saved", run["saved_at"]),
        ("Next step", run["next_step"]),
        *(("Effect", f"{effect['name']} is {effect['status']}") for effect in run["effects"]),
    ]
    return "\n".join(
        [
            f"The run {name_of(run)} is {run['status']}{why}, in attempt {run['attempt']}.",
            *(f"{label}: {one_line(value, 300)}" for label, value in facts if value),
            *approvals(run.get("approved_by", [])),
            f"Review: {run['review_url']}",
        ]
    )


def approvals(approved_by: list[dict[str, str]]) -> list[str]:
    return [
        one_line(f"Approved by {person['name']}. {person['comment']}", 1000)
        for person in approved_by
    ]
