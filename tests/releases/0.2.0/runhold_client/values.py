"""The JSON form in which Python values are saved. docs/guides/python.md states each form."""

import dataclasses
import json
import math
from collections import deque
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from uuid import UUID

from runhold_client import lazy
from runhold_client.errors import RunholdError

Json = Any

_SAVED_AS_TEXT = (UUID, PurePath, IPv4Address, IPv6Address, IPv4Network, IPv6Network)
_CURE = "Convert it to dicts, lists, strings, finite numbers, booleans and None."


class _NoJsonForm(Exception):
    def __init__(self, why: str) -> None:
        super().__init__(why)
        # Where in the whole value the fault is, such as ['lines'][0].
        self.path = ""


def as_saved(value: object, what: str) -> Json:
    """A value as it will come back on a resume, so that both attempts see the same thing."""
    try:
        return _convert(value)
    except _NoJsonForm as fault:
        why = f"value{fault.path} {fault}"
    except RecursionError:
        why = "it holds itself, or is nested too deeply"
    except Exception as error:
        # A model's own serialiser, or a property, can raise anything.
        why = f"{type(error).__name__}: {error}"
    raise RunholdError(f"{what} cannot be saved as JSON: {why}. {_CURE}")


def encode(value: Json) -> str:
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


def _convert(value: object) -> Json:
    if value is None or type(value) in (str, bool):
        return value
    if isinstance(value, Enum):
        return _convert(value.value)
    if isinstance(value, float) and not math.isfinite(value):
        raise _NoJsonForm(f"is {value}, which is not a finite number")
    if type(value) is float or (type(value) is int and value.bit_length() <= 64):
        return value
    if isinstance(value, str | int | float):
        # This drops a subclass, and refuses an integer that is too long for Python to write.
        return json.loads(encode(value))
    if isinstance(value, Mapping):
        return _object(value.items())
    if isinstance(value, list | tuple | deque):
        return [_member(index, item) for index, item in enumerate(value)]
    if isinstance(value, set | frozenset):
        # A set's order changes from one process to the next, and arguments must not.
        return sorted((_convert(item) for item in value), key=encode)
    return _convert_instance(value)


def _convert_instance(value: Any) -> Json:
    kind = type(value)
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise _NoJsonForm(f"is {value}, which is not a finite number")
        # As a number it would come back as a float, and lose digits.
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, _SAVED_AS_TEXT) or kind.__module__ == "pydantic.networks":
        return str(value)
    if lazy.cure_for(value):
        raise _NoJsonForm(f"is a {kind.__name__}, whose work may not have run")
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
        return _object((name, getattr(value, name)) for name in names)
    if hasattr(kind, "model_dump"):
        # Pydantic's own JSON mode would save a secret as asterisks, and NaN as null.
        return _convert(value.model_dump(by_alias=True))
    raise _NoJsonForm(f"has the type {kind.__name__}, which has no JSON form")


def _object(pairs: Iterable[tuple[object, object]]) -> dict[str, Json]:
    saved = {}
    for key, item in pairs:
        name = _key(key)
        if name in saved:
            raise _NoJsonForm(f"has two keys that would both become {name!r}")
        saved[name] = _member(name, item)
    return saved


def _key(key: object) -> str:
    saved = _convert(key)
    if isinstance(saved, list | dict):
        raise _NoJsonForm(f"has a {type(key).__name__} as a key")
    return saved if isinstance(saved, str) else encode(saved)


def _member(place: str | int, item: object) -> Json:
    try:
        return _convert(item)
    except _NoJsonForm as fault:
        fault.path = f"[{place!r}]{fault.path}"
        raise


def _duration(length: timedelta) -> str:
    """ISO 8601, in seconds alone."""
    sign = "-" if length < timedelta(0) else ""
    seconds, rest = divmod(abs(length), timedelta(seconds=1))
    fraction = f".{rest.microseconds:06}".rstrip("0.")
    return f"{sign}PT{seconds}{fraction}S"
