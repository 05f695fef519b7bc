"""A note as Markdown, in each of the three formats.

A passage is written bare only if it reads back unchanged and cannot be taken for a heading or for
Runhold's own words. Any other goes in a fence with every line quoted, which it cannot close.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from checkpoints.notes.reader import LISTS, OTHER, QUOTED, read

Format = Literal["state", "checkpoint", "message"]
# Reading back costs time, so passages past these bounds are fenced untried.
MOST_TRIALS, LONGEST_TRIAL = 500, 4000
_POSING = re.compile(
    r"^[\s>*+\d.)-]*+(?:#|```|~~~|\[.*\]:)|^[\s>]*+[=-]+\s*$|^(\*\*|__).*\1:?$|<[a-z/!?]|runhold",
    re.IGNORECASE,
)
_HEADINGS = {
    "goal": "Goal",
    "now": "Now",
    "done": "Done",
    "in_flight": "In flight",
    "next": "Next",
    "blocked": "Blocked",
    "facts": "Facts",
    "decisions": "Decisions",
    "dead_ends": "Dead ends",
    "files": "Files",
    "agents": "Sub-agents",
    "access": "Access",
    "lessons": "Lessons",
    "rollback": "Rollback plan",
    "written_at": "Last updated",
}
# Each format's own sections, which are written even when empty.
_STATE = {
    **{name: _HEADINGS[name] for name in ("now", "done", "in_flight", "next")},
    "blocked": "Blocked / waiting on",
    "facts": "Don't re-derive",
}
_CHECKPOINT = {
    "goal": "Session Objective",
    "now": "Current Position",
    "done": "Work Completed",
    "next": "Next Steps",
    "files": "Files Changed",
    "decisions": "Decisions Made",
    "facts": "Key Facts Established",
}
_MESSAGE = {"goal": "Goal", "done": "State", "next": "Next action"}


@dataclass
class _Page:
    """A note whose passages are already Markdown."""

    fields: dict[str, list[str]] = field(default_factory=dict)
    other: dict[str, str] = field(default_factory=dict)
    kind: str | None = None
    ours: str = ""

    def take_line(self, name: str) -> str:
        """Remove and give a field, if it is one bare line that suits a title."""
        text = "".join(self.fields.get(name, []))
        return "" if "\n" in text or len(text) > 120 else "".join(self.fields.pop(name, []))


def write(note: Mapping[str, Any], format: Format, *, kind: str | None, ours: str) -> str:
    """`ours` is Runhold's own section, which comes before the agent's."""
    page, trials = _Page(kind=kind, ours=ours), iter(range(MOST_TRIALS))

    def written(text: str, trial: Callable[[str], _Page], expected: Callable[[str], object]) -> str:
        text = "\n".join(text.splitlines()).strip()
        if not text:
            return ""
        if _is_harmless(text) and next(trials, None) is not None:
            found = read(_render(trial(text), format)).note
            if {name: value for name, value in found.items() if value} == expected(text):
                return text
        return "\n".join([QUOTED, *(f"> {line}" for line in text.split("\n")), "```"])

    def of_field(name: str, text: str) -> str:
        return written(
            text,
            lambda bare: _Page({name: [bare]}),
            lambda bare: {name: [bare] if name in LISTS else bare},
        )

    def of_other(heading: str, text: str) -> str:
        return written(
            text,
            lambda bare: _Page(other={heading: bare}),
            lambda bare: {"other": {heading: bare}},
        )

    for name in _HEADINGS:
        texts = note.get(name, []) if name in LISTS else [note.get(name, "")]
        if passages := [of_field(name, text) for text in texts if text.strip()]:
            page.fields[name] = passages
    page.other = {key: of_other(key, text) for key, text in note.get("other", {}).items()}
    return _render(page, format)


def one_line(text: str) -> str:
    """An agent's words as a JSON string, which can hold no line break and no HTML."""
    return "".join(
        char if char.isprintable() and char != "<" else _escaped(char)
        for char in json.dumps(text, ensure_ascii=False)
    )


def _escaped(char: str) -> str:
    return f"\\u{ord(char):04x}" if char.isascii() else json.dumps(char)[1:-1]


def _is_harmless(text: str) -> bool:
    return len(text) <= LONGEST_TRIAL and all(
        line.isprintable() and not _POSING.search(line) for line in text.split("\n")
    )


def _render(page: _Page, format: Format) -> str:
    layout = {"state": _state, "checkpoint": _checkpoint, "message": _message}[format]
    parts = list(layout(page))
    for heading, text in page.other.items():
        parts += [f"## {OTHER}{one_line(heading)}", text]
    return "\n\n".join(filter(None, parts)) + "\n"


def _state(page: _Page) -> Iterator[str]:
    goal, written_at = page.take_line("goal"), page.take_line("written_at")
    yield f"# STATE — {goal}" if goal else "# STATE"
    yield written_at and f"_updated {written_at}_"
    yield page.ours
    yield from _sections(page, _STATE)


def _checkpoint(page: _Page) -> Iterator[str]:
    written_at = page.take_line("written_at")
    yield f"# Checkpoint: {written_at}" if written_at else "# Checkpoint"
    yield f"**Type**: {page.kind.replace('_', '-')}" if page.kind else ""
    yield page.ours
    yield from _sections(page, _CHECKPOINT)


def _sections(page: _Page, own: dict[str, str]) -> Iterator[str]:
    rest = {name: heading for name, heading in _HEADINGS.items() if name not in own}
    for name, heading in (own | rest).items():
        passages = page.fields.get(name, [])
        if passages or name in own:
            yield f"## {heading}"
            yield ("\n".join(map(_bullet, passages)) if name in LISTS else "".join(passages)) or (
                "None."
            )


def _message(page: _Page) -> Iterator[str]:
    def entry(name: str, label: str) -> str:
        passages = page.fields.get(name, [])
        if not passages or (name not in LISTS and "\n" not in passages[0]):
            return _bullet(f"{label}: {''.join(passages) or 'None.'}")
        return _bullet(
            "\n".join([f"{label}:", *(map(_bullet, passages) if name in LISTS else passages)])
        )

    context = [
        entry(name, _HEADINGS[name])
        for name in page.fields
        if name not in _MESSAGE and name != "written_at"
    ]
    yield page.ours
    yield "# Checkpoint"
    yield "\n".join(
        [
            *(entry(name, label) for name, label in _MESSAGE.items()),
            _bullet("\n".join(["Context:", *context]) if context else "Context: None."),
            entry("written_at", "Freshness"),
        ]
    )


def _bullet(text: str) -> str:
    return "- " + re.sub(r"\n(?=.)", "\n  ", text)
