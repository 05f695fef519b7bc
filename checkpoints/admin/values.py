"""An agent's JSON, made fit to read: bounded, indented, and with nothing invisible in it."""

import re
from dataclasses import dataclass

from django.db.models.functions import Substr

from checkpoints.common import exact_json, invisible

PREVIEW = 8000
FOLD_OVER = 400

# Controls, direction overrides and zero-width characters could make 900 read as 009.
_INVISIBLE = re.compile(f"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff{invisible.IGNORABLE}]")


@dataclass(frozen=True)
class Value:
    text: str
    is_cut: bool
    # Where the whole value can be fetched.
    url: str
    # A small, flat object is shown as a table.
    rows: list[tuple[str, str]] | None = None

    @property
    def is_large(self) -> bool:
        return len(self.text) > FOLD_OVER


def visible(text: object) -> str:
    return _INVISIBLE.sub(lambda match: f"\\u{ord(match[0]):04x}", str(text))


def preview_of(column: str) -> Substr:
    """Lets the database do the cutting, so that megabytes are not fetched to be dropped."""
    return Substr(column, 1, PREVIEW + 1)


def as_written(text: str, url: str) -> Value:
    return Value(visible(text[:PREVIEW]), len(text) > PREVIEW, url)


def shown(stored: str | None, url: str) -> Value | None:
    if stored is None:
        return None
    if len(stored) > PREVIEW:
        return Value(visible(stored[:PREVIEW]), True, url)
    value = exact_json.loads(stored)
    rows = None
    if isinstance(value, dict) and not any(isinstance(v, dict | list) for v in value.values()):
        rows = [(visible(name), readable(member)) for name, member in value.items()]
    return Value(readable(value), False, url, rows)


def readable(value: object) -> str:
    if isinstance(value, str) and value.strip():
        return visible(value)
    return visible(exact_json.dumps(value, indent=2, separators=(",", ": "), ensure_ascii=False))
