"""What the hooks tell the model. It is worded as facts, because Claude Code distrusts orders."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runhold_client.cli import files
from runhold_client.cli.output import name_of, one_line

Run = Mapping[str, Any]

# Claude Code swaps a longer text for a preview. It counts UTF-16 units, as JavaScript does.
LIMIT = 10_000
NO_RUN = (
    "This project has no Runhold run id, so the old run, if there was one, was not resumed. "
    "A STATE.md here is only a note, and says nothing certain about side effects. "
    "`runhold-client claim --key KEY` resumes an approved run, and /checkpoint starts a new one."
)
NOT_THIS_SESSIONS = (
    "This project's Runhold run belongs to another session that is still open, so it was not "
    "resumed here. This session works without it, and cannot use gated tools or change that run."
)
# Shown to the user alone.
WAY_OUT = "To work without the run, a person can run `runhold-client forget` in a terminal."


def is_ours(run: Run, attempt: int) -> bool:
    return bool(run["status"] == "running" and run["attempt"] == attempt)


def standing(run: Run, attempt: int) -> str:
    """Where the run stands and, if it is held, the way on."""
    subject = f"The Runhold run {name_of(run)}"
    if is_ours(run, attempt):
        return (
            f"{subject} is running, and attempt {attempt} is this project's own. "
            "Work goes on here with no further claim."
        )
    resume = "`runhold-client claim` or a new session resumes it"
    if run["not_before"]:
        resume += f", not before {run['not_before']}"
    people = one_line(", ".join(run["who_may_resume"]))
    state, way_on = {
        "stopped": (
            f"is stopped ({run['reason']}) and waits for approval by {people}",
            f"Once it is approved, {resume}.",
        ),
        "approved": ("is approved but not yet claimed", f"Now {resume}."),
        "running": ("is held by another worker", "This project's lease is no longer good."),
        "rejected": ("was rejected", "A new session, or /clear, starts without it."),
    }[run["status"]]
    return f"{subject} {state}, so tools that act are blocked: {run['review_url']}\n{way_on}"


def closed(run: Run) -> str:
    return f"The Runhold run {name_of(run)} is {run['status']}, so it was not resumed."


def unchecked(why: str) -> str:
    blocked = "Tools are blocked while the open Runhold run cannot be checked."
    return f"{blocked} {why} The user can mend that."


def ledger(run: Run) -> list[str]:
    """A line for each effect that happened, or may have."""
    states = {"done": "done", "begun": "outcome unknown", "in_doubt": "outcome unknown"}
    finished, lines = set(run["done"]), []
    for effect in run["effects"]:
        unrecorded = effect["status"] == "planned" and effect["step"] in finished
        if state := "side effect not recorded" if unrecorded else states.get(effect["status"]):
            lines.append(f"- {one_line(effect['name'])} ({state})")
    return ["Must not repeat:", *lines] if lines else []


def fitted(facts: str, run: Run, handoff: str, whole_file: Path) -> str:
    """The facts and the handoff. Where they are too long, the note gives way to the ledger."""
    if _length(whole := f"{facts}\n\n{handoff}") < LIMIT:
        return whole
    effects = "\n".join(ledger(run))
    files.write(whole_file, f"{facts}\n\n{effects}\n\n{handoff}", private=True)
    head = f"{_cut(facts, LIMIT // 4)}\nThis handoff is cut short. The whole is in {whole_file}\n\n"
    room = LIMIT - 1 - _length(head)
    if _length(effects) + 2 <= room:
        return f"{head}{effects}\n\n{_cut(handoff, room - _length(effects) - 2)}"
    more = "\nThe list goes on in that file. `runhold-client once` skips every effect that is done."
    return head + _cut(effects, room - len(more)).rpartition("\n")[0] + more


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _cut(text: str, length: int) -> str:
    return text.encode("utf-16-le", "replace")[: 2 * length].decode("utf-16-le", "ignore")
