"""Times as tools write them. One that could mean two moments is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted

_UNIX = re.compile(r"[0-9]{9,11}(\.[0-9]+)?")
_RFC_3339 = re.compile(r"(\d{4}-\d\d-\d\d)[T ]+(\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)(.*)")
_RFC_2822 = re.compile(r"([A-Z]{3,9},? )?\d\d? [A-Z]{3,9} \d{4} \d\d?:\d\d(:\d\d)? (\S+)( \(.*\))?")


def read(field: str, typed: str) -> datetime:
    with suppress(ValueError, OverflowError):
        moment = _parse(" ".join(typed.upper().split()))
        if moment and moment.tzinfo:
            return moment
    raise Refusal(
        "invalid",
        f"`{field}` is {quoted(typed)}, which could mean more than one time. "
        "Give the year first and a zone, as in 2027-04-03 09:00 +01:00, or Unix seconds.",
    )


def _parse(text: str) -> datetime | None:
    if _UNIX.fullmatch(text):
        return datetime.fromtimestamp(float(text), UTC)
    if match := _RFC_3339.fullmatch(text):
        day, time, zone = match.groups()
        # In a form that nobody encoded, + arrives as a space.
        zone = re.sub(r"^ (?=\d\d:?\d\d$)", "+", zone).strip()
        if zone in ("UTC", "GMT"):
            zone = "Z"
        zone = re.sub(r"^(UTC|GMT)(?=[+-])", "", zone)
        return datetime.fromisoformat(f"{day}T{time}{zone}")
    if _RFC_2822.fullmatch(text):
        # The library reads -0000 as "no zone", but the time is in UTC.
        return parsedate_to_datetime(text.replace("-0000", "+0000"))
    return None
