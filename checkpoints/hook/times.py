"""Times as tools write them. One that could mean two moments is refused."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from dateutil import parser

from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted

_SECONDS, _MILLISECONDS = re.compile(r"[0-9]{9,11}(\.[0-9]+)?"), re.compile(r"[0-9]{13}")
_NAMED_ZONE = re.compile(r"[ \[(]([A-Z][a-z]+/[A-Za-z_/-]+)[\])]?$")
# Hours from UTC. Names that several zones share, such as IST and BST, are left out.
_HOURS = {"UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_HOURS |= {"PST": -8, "PDT": -7, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))  # noqa: DTZ001


class _Unclear(Exception):
    pass


def read(field: str, typed: str) -> datetime:
    try:
        return _parse(" ".join(typed[:200].split()))
    except _Unclear as unclear:
        cause = f"could mean more than one time: {unclear}"
    except (ValueError, OverflowError, KeyError, OSError):
        cause = "cannot be read as a time"
    cure = "Write it as 2027-04-03 09:00 +01:00, or as Unix seconds."
    raise Refusal("invalid", f"`{field}` is {quoted(typed)}, which {cause}. {cure}")


def _parse(text: str) -> datetime:
    if _SECONDS.fullmatch(text):
        return datetime.fromtimestamp(float(text), UTC)
    if _MILLISECONDS.fullmatch(text):
        return datetime.fromtimestamp(int(text) / 1000, UTC)
    zone = None
    if named := _NAMED_ZONE.search(text):
        text, zone = text[: named.start()], ZoneInfo(named[1])
    moment = _one_reading(_tidied(text.upper()))
    if moment.tzinfo:
        return moment
    if zone is None:
        raise _Unclear("it has no zone")
    early, late = (moment.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if early != late:
        raise _Unclear("the clocks change then")
    return early


def _tidied(text: str) -> str:
    # JavaScript ends with the zone's name in brackets.
    text = re.sub(r" \(.*\)$", "", text)
    # In a form that nobody encoded, + arrives as a space.
    text = re.sub(
        r"(:\d\d(?:[.,]\d+)?(?: ?GMT| ?UTC)?) (\d\d:\d\d|[01]\d[034][05])$", r"\1+\2", text
    )
    # The library would read GMT+1 as POSIX does, an hour behind.
    return re.sub(r"(UTC|GMT)(?=[+-])", "", text)


def _one_reading(text: str) -> datetime:
    """Read with opposite guesses. Whatever the text leaves open makes the two differ."""
    is_year_first = bool(re.match(r"\d{4}", text))
    first, second = (
        parser.parse(
            text, default=default, dayfirst=dayfirst and not is_year_first, tzinfos=_offset
        )
        for default, dayfirst in ((_DEFAULTS[0], False), (_DEFAULTS[1], True))
    )
    if first != second or str(first.year) not in text:
        raise _Unclear("its day and month could be swapped, or a part is missing")
    return first


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is None and name in _HOURS:
        return _HOURS[name] * 3600
    return seconds
