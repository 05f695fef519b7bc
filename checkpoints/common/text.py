"""Small rules for text that comes from outside."""

import codecs
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime

from bs4 import UnicodeDammit
from django.utils import timezone

# PostgreSQL cannot store NUL, and UTF-8 cannot carry a lone surrogate.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Digits with a point at most: no sign of a currency, no separators and no leading zeros.
PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
CUT_MARK = "… [cut]"


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def decoded(data: bytes, declared: str | None = None) -> str:
    """Text as editors and tools really save it.

    A byte-order mark outranks the label. So does valid UTF-8, which is hardly ever an accident.
    """
    if not data:
        return ""
    # Latin-1 fits any bytes, so the library never guesses. IDNA is slow, and is no charset.
    encodings = [json.detect_encoding(data[:4]), "utf-8", _codec(declared), "iso8859-1"]
    found = UnicodeDammit(data, user_encodings=encodings, exclude_encodings=["idna"])
    encoding = found.detector.sniffed_encoding or str(found.original_encoding)
    if encoding == "iso8859-1":
        # As in browsers, Latin-1 means Windows-1252.
        encoding = "cp1252"
    return found.markup.decode(encoding, errors="replace")


def _codec(charset: str | None) -> str:
    try:
        return codecs.lookup(charset or "utf-8").name
    except (LookupError, ValueError):
        return "utf-8"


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
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size or seconds == size:
            return counted(int(seconds // size), unit)
    return counted(int(seconds), "second")


def counted(count: int, unit: str) -> str:
    return f"1 {unit}" if count == 1 else f"{count:,} {unit}s"


def local_time(moment: datetime) -> str:
    """With its zone. Django's own formats leave that out in the hour when clocks go back."""
    local = timezone.localtime(moment)
    return f"{local.day} {local:%b %Y, %H:%M:%S %Z}"
