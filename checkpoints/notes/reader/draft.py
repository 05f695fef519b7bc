"""A note as it is gathered, passage by passage."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from checkpoints.notes.reader import signs
from checkpoints.schemas import Note

LISTS = frozenset(name for name, value in Note().model_dump().items() if isinstance(value, list))
FIELDS = frozenset(Note.model_fields) - {"other"}
# What an older entry of a log says of these is no longer so.
PASSING = frozenset({"goal", "now", "in_flight", "next", "blocked", "rollback", "written_at"})


@dataclass(frozen=True, slots=True)
class Place:
    """Where passages go: to a field or, with none, to `other` under the heading."""

    heading: str = "Notes"
    field: str | None = None
    # Any label counts here, since the heading says little about what is below it.
    loose: bool = False
    # Most marks count for nothing here, as in a list of tests.
    sealed: bool = False
    outdated: bool = False
    # Its heading's row in the table of synonyms.
    role: str = ""

    @property
    def is_unsorted(self) -> bool:
        return not self.field and not self.sealed

    @property
    def is_log(self) -> bool:
        """In a log, what is told in the past is done."""
        return self.role == "log"

    @property
    def is_checks(self) -> bool:
        """Among tests, an outcome is a fact, and the way to run them is not."""
        return self.role == "checks"

    def to(self, field: str | None) -> "Place":
        return replace(self, field=field, loose=False, sealed=False, role="")


class Draft:
    def __init__(self) -> None:
        self.kind: str | None = None
        self.written_at: str | None = None
        self._fields: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._other: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._lead: tuple[Place, str] | None = None

    def has(self, field: str) -> bool:
        return field in self._fields

    def open(self, place: Place) -> None:
        """Keep an unrecognised heading even if nothing follows it."""
        self._other.setdefault(place.heading, [])

    def lead(self, place: Place, text: str) -> None:
        """Words such as a subheading, which in a list are put before the next item."""
        self.end_lead()
        if place.field in LISTS:
            self._lead = (place, text)
        else:
            self.put(place, text)

    def end_lead(self) -> None:
        if self._lead:
            lead, self._lead = self._lead, None
            self.put(*lead)

    def put(self, place: Place, text: str, marker: str = "") -> None:
        field, text = place.field, text.strip()
        if not text:
            return
        if field in FIELDS and signs.says_nothing(text):
            self.end_lead()
            if not place.outdated:
                self._fields.setdefault(field, [])
        elif field in ("blocked", "in_flight") and signs.opens_with_nothing(text):
            self._fields.setdefault(field, [])
            self.keep(place.to(None), text, marker)
        elif field == "kind" and (kind := signs.kind_of(text)) and self.kind in (None, kind):
            self.kind = kind
        elif field == "written_at":
            self._put_date(place, text)
        else:
            self._put_passage(place, text, marker)

    def keep(self, place: Place, text: str, marker: str = "") -> None:
        """Store a passage as it is."""
        if place.field not in FIELDS or (place.outdated and place.field in PASSING):
            self._other[place.heading].append((marker, text))
        elif place.field == "written_at":
            if self.written_at:
                self.keep(place.to(None), self.written_at)
            self.written_at = text
        else:
            self._fields[place.field].append((marker, text))

    def _put_date(self, place: Place, text: str) -> None:
        date = None if self.written_at or place.outdated else signs.DATE.search(text)
        if date:
            self.written_at = date[0]
        if not date or any(map(str.isalnum, text.replace(date[0], "", 1))):
            self.keep(place.to(None), text)

    def _put_passage(self, place: Place, text: str, marker: str) -> None:
        undone: list[str] = []
        if place.field == "done":
            text, undone = _without_open_boxes(text)
        if text and self._lead:
            (_, lead), self._lead = self._lead, None
            text = lead.rstrip(":") + (":\n" if text.startswith(("```", "~~~")) else ": ") + text
        if text:
            self.keep(place, text, marker)
        for item in undone:
            self.keep(place.to("next"), item)

    def note(self) -> dict[str, Any]:
        self.end_lead()
        note: dict[str, Any] = {
            field: [text for _, text in passages] if field in LISTS else _joined(passages)
            for field, passages in self._fields.items()
        }
        if self.written_at:
            note["written_at"] = self.written_at
        if self._other:
            note["other"] = {heading: _joined(parts) for heading, parts in self._other.items()}
        return note


def _without_open_boxes(text: str) -> tuple[str, list[str]]:
    """Split off each line that has an open box, with the lines indented below it."""
    kept: list[str] = []
    undone: list[list[str]] = []
    depth = None
    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip())
        if depth is not None and indent > depth:
            undone[-1].append(line)
        elif signs.OPEN_BOX.search(line):
            depth = indent
            undone.append([line.strip().removeprefix("- ").removeprefix("[ ] ")])
        else:
            depth = None
            kept.append(line)
    return "\n".join(kept).strip(), ["\n".join(lines) for lines in undone]


def _joined(passages: list[tuple[str, str]]) -> str:
    if len(passages) == 1:
        return passages[0][1]
    parts, in_list = [], False
    for marker, text in passages:
        parts.append("\n" if marker and in_list else "\n\n")
        indent = "\n" + " " * (len(marker) + 1)
        parts.append(f"{marker} " + text.replace("\n", indent) if marker else text)
        in_list = bool(marker)
    return "".join(parts[1:])
