"""A Markdown note, read into the fields of `schemas.Note`."""

import re
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from checkpoints.common.text import storable
from checkpoints.notes.reader import headings
from checkpoints.notes.reader.blocks import OURS_BEGIN, OURS_END, QUOTED, blocks_of
from checkpoints.notes.reader.draft import FIELDS, LISTS, Draft, Place
from checkpoints.notes.reader.outline import OTHER, Outline
from checkpoints.notes.reader.passages import Sorter

# Beside `read`, the marks that the handoff must write so that it reads back unchanged.
__all__ = ["LISTS", "OTHER", "OURS_BEGIN", "OURS_END", "QUOTED", "Reading", "read"]

_FRONT_MATTER = re.compile(r"\s*+---[ \t]*\n(?=[\w-]+:)(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.S)
_WRAPPED = re.compile(r"(`{3,9})(?:markdown|md)\n(.*)\n\1", re.S)
_COLOUR = re.compile(r"\x1b\[[\d;:]{0,40}m|\x1b\(B")
_KEY_ROLES = {"last": "written_at", "changes": "done", "problems": "blocked"}
_MESSAGE_LABELS = [
    re.compile(rf"(?im)^[-*+#\d. ]{{0,8}}(?:{label})\**(?::|$)")
    for label in ("next action", "freshness|context")
]


@dataclass(frozen=True)
class Reading:
    # Only the fields that were found. A section that says "None" is found, and empty.
    note: dict[str, Any]
    kind: str | None


def read(text: str) -> Reading:
    text = re.sub(r"\r\n?", "\n", storable(text).lstrip("\ufeff"))
    # Pasted text has colour codes and no-break spaces, which hide Markdown's signs. Quoted lines
    # stay exact.
    text = re.sub(r"(?m)^(?! *>).+", lambda m: _COLOUR.sub("", m[0]).replace("\xa0", " "), text)
    if wrapped := _WRAPPED.fullmatch(text.strip()):
        text = wrapped[2]
    draft = Draft()
    sorter = Sorter(draft, is_message=all(label.search(text) for label in _MESSAGE_LABELS))
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        for entry in re.split(r"\n(?=[\w-]+:)", front[1]):
            _read_front_matter(entry, sorter)
    Outline(sorter, list(blocks_of(text))).follow()
    return Reading(draft.note(), draft.kind)


def _read_front_matter(entry: str, sorter: Sorter) -> None:
    """One top-level key. Agents' YAML is often invalid, so it is read as labelled text."""
    key, _, value = entry.partition(":")
    value, _, below = value.partition("\n")
    value = value.strip().strip("\"'").removesuffix("[]")
    meaning = headings.meaning(key)
    role = _KEY_ROLES.get(meaning.role, meaning.role) if meaning else ""
    place = Place("Front matter", role)
    if role in FIELDS or role == "kind":
        is_block = value in ("", "|", "|-", ">", ">-")
        if is_block or sorter.suits(role, value):
            sorter.draft.put(place, "" if is_block else value)
            sorter.sort(blocks_of(dedent(below)), place)
            return
    sorter.draft.put(place.to(None), entry)
