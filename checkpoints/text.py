"""Small rules for text that comes from outside."""

import codecs
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

# PostgreSQL cannot store NUL, and UTF-8 cannot carry a lone surrogate.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
CUT_MARK = "… [cut]"
_MARKS = [
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def decoded(data: bytes, declared: str | None = None) -> str:
    """Text as editors and tools really save it.

    A byte-order mark outranks the label. So does valid UTF-8, which is hardly ever an accident.
    """
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    if (wide := json.detect_encoding(data[:4])) != "utf-8":
        with suppress(UnicodeError):
            return data.decode(wide)
    with suppress(UnicodeError):
        return data.decode()
    with suppress(LookupError, ValueError):
        # As in browsers, Latin-1 means Windows-1252.
        if declared and codecs.lookup(declared).name != "iso8859-1":
            return data.decode(declared)
    return data.decode("cp1252", errors="replace")


def cut(text: str, limit: int, mark: str = CUT_MARK) -> str:
    return text if len(text) <= limit else text[: limit - len(mark)] + mark


def quoted(text: object) -> str:
    """A caller's value, short and printable enough for an error message."""
    return "'" + cut(storable(str(text)), 60, "…") + "'"


def listed(items: Sequence[str], most: int = 10, total: int | None = None) -> str:
    """`a, b, c and 7 more`. Give `total` when `items` is already a sample."""
    shown = items[:most]
    more = (len(items) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more > 0 else "")


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def duration(seconds: float) -> str:
    """A length of time in the largest unit that keeps it readable."""
    seconds = max(seconds, 0)
    unit, size = next(
        (unit, size)
        for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
        if seconds >= 2 * size or seconds == size or size == 1
    )
    count = int(seconds // size)
    return f"{count} {unit}{'' if count == 1 else 's'}"
