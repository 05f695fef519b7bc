"""An agent's JSON, made fit to read: field by field, bounded, and with nothing invisible in it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from django.urls import reverse

from checkpoints.common import exact_json, invisible
from checkpoints.selectors.seen import LONGEST_READ

LONGEST_SHOWN = 8000
FOLD_OVER = 300
MOST_ROWS = 500
# A group with more fields than this is shown as one folded value.
LARGEST_GROUP = 30

# Beside those that Unicode calls ignorable: the blank Braille cell, which draws nothing.
_BLANK = re.compile(f"[{invisible.IGNORABLE}\u2800]")
_NOT_PLAIN_ASCII = re.compile(r"\r(?!\n)|[^\t\n\r -~]")
_ESCAPES = re.compile(r"\\\\|(?:\\u[0-9a-f]{4})+")


@dataclass(frozen=True)
class Text:
    """One value, and the name of its field if it has one."""

    name: str
    text: str
    is_cut: bool = False

    @property
    def is_long(self) -> bool:
        return len(self.text) > FOLD_OVER or self.text.count("\n") > 6


@dataclass(frozen=True)
class Value:
    # Where the whole value can be fetched.
    url: str
    # An object has rows. Anything else is one text.
    rows: list[Text]
    whole: Text | None = None
    more_rows: int = 0

    @property
    def is_cut(self) -> bool:
        texts = [self.whole] if self.whole else self.rows
        return bool(self.more_rows) or any(text.is_cut for text in texts)


def url_of(run_id: object, holder: str, number: int, field: str) -> str:
    return reverse("admin:checkpoints_run_value", args=[run_id, holder, number, field])


def visible(text: object) -> str:
    """Controls, direction overrides and zero-width characters could make 900 read as 009."""
    plain = str(text)
    if plain.isprintable() and not _BLANK.search(plain):
        return plain
    return _NOT_PLAIN_ASCII.sub(_marked, plain)


def _marked(match: re.Match[str]) -> str:
    character = match[0]
    if character.isprintable() and not _BLANK.match(character):
        return character
    if ord(character) > 0xFFFF:
        return f"\\U{ord(character):08x}"
    return f"\\u{ord(character):04x}"


def bounded(text: str, name: str = "") -> Text:
    return Text(visible(name), visible(text[:LONGEST_SHOWN]), len(text) > LONGEST_SHOWN)


def shown(stored: str | None, url: str) -> Value | None:
    if stored is None:
        return None
    value = exact_json.loads(stored)
    if not (isinstance(value, dict) and value):
        return Value(url, [], bounded(readable(value)))
    fields = list(_fields(value))
    rows = [bounded(readable(member), name) for name, member in fields[:MOST_ROWS]]
    return Value(url, rows, more_rows=len(fields) - len(rows))


def start_shown(start: str | None, url: str) -> Value | None:
    """For what `seen.start_of` read, which may break off in the middle of the JSON."""
    if start is None or len(start) <= LONGEST_READ:
        return shown(start, url)
    return Value(url, [], bounded(unescaped(start)))


def unescaped(stored: str) -> str:
    """Stored JSON is ASCII. This turns its escapes back into the letters that they stand for."""

    def letters(match: re.Match[str]) -> str:
        return match[0] if match[0] == "\\\\" else visible(json.loads(f'"{match[0]}"'))

    return _ESCAPES.sub(letters, stored)


def readable(value: object) -> str:
    """Text as it is. Quotes show where text is empty, or has spaces at an end."""
    if isinstance(value, str) and value and value == value.strip(" "):
        return value
    return exact_json.dumps(value, indent=2, separators=(",", ": "), ensure_ascii=False)


def _fields(value: dict[str, object]) -> Iterator[tuple[str, object]]:
    for name, member in value.items():
        leaves = list(islice(_leaves(name, member), LARGEST_GROUP + 1))
        if len(leaves) > LARGEST_GROUP:
            yield name, member
        else:
            yield from leaves


def _leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    if not (value and isinstance(value, dict | list)):
        yield name, value
        return
    members = value.items() if isinstance(value, dict) else enumerate(value, 1)
    for key, member in members:
        yield from _leaves(f"{name} \u203a {key}", member)
