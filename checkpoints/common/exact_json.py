"""JSON that comes back as it was sent.

State, results and arguments belong to the agent. They are stored as JSON text, never as `jsonb`,
and numbers that a float would respell (40.10, or twenty digits of money) keep their spelling.
"""

import json
import math
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, NoReturn
from uuid import UUID

from checkpoints.common import limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted, rfc3339

TOO_DEEP = f"is nested more than {limits.NESTING} levels deep. Flatten it, or send it as a string"

_CONTAINERS = (dict, list)

# The standard encoder cannot emit prepared text, so it emits this unguessable marker instead.
_MARKER = secrets.token_hex(16)
_MARKED = re.compile(f'"{_MARKER}(\\d+)"')


@dataclass(frozen=True, slots=True)
class Raw:
    """JSON text that `dumps` writes out unchanged."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Later:
    """JSON text that is read only when it is written out, so that many are never held at once."""

    read: Callable[[], str | None]

    def __str__(self) -> str:
        return self.read() or "null"


def raw(stored: str | None) -> Raw | None:
    return None if stored is None else Raw(stored)


def loads(source: str | bytes) -> Any:
    """Read JSON in any Unicode encoding, with or without a byte-order mark."""
    try:
        return json.loads(
            source, parse_float=_number, parse_constant=_not_finite, object_pairs_hook=_object
        )
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Refusal("malformed", f"The body is not valid JSON at {where}: {error.msg}.") from None
    except UnicodeDecodeError as error:
        detail = f"The body is not valid UTF-8 at byte {error.start}. Send JSON as UTF-8."
        raise Refusal("malformed", detail) from None
    except RecursionError:
        raise Refusal("invalid", f"The body {TOO_DEEP}.") from None
    except ValueError:
        raise Refusal("invalid", "An integer has too many digits. Send it as a string.") from None


def dumps(value: object, **options: Any) -> str:
    """Compact JSON. It is ASCII by default, so NUL and lone surrogates fit any column."""
    return "".join(map(str, pieces(value, **options)))


def pieces(value: object, **options: Any) -> list[object]:
    """As `dumps`, in pieces. Each becomes text with `str`, which is when a `Later` is read."""
    prepared: list[object] = []

    def encode(item: object) -> str:
        if isinstance(item, Raw | Later | Decimal):
            prepared.append(item)
            return f"{_MARKER}{len(prepared) - 1}"
        if isinstance(item, datetime):
            return rfc3339(item)
        if isinstance(item, UUID):
            return str(item)
        raise TypeError(f"{type(item).__name__} is not JSON")

    text = json.dumps(value, default=encode, **{"separators": (",", ":"), **options})
    if not prepared:
        return [text]
    parts: list[Any] = _MARKED.split(text)
    parts[1::2] = [prepared[int(number)] for number in parts[1::2]]
    return parts


def stored(value: object) -> str | None:
    return None if value is None else dumps(value)


def same(first: str | None, second: str | None) -> bool:
    """Whether two stored values are the same JSON value. 1 is 1.0, and is neither true nor "1"."""
    if first is None or second is None:
        return first is second
    return first == second or _comparable(first) == _comparable(second)


def too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [item for item in level if isinstance(item, _CONTAINERS)]
        if not containers:
            return False
        level = [child for c in containers for child in (c.values() if isinstance(c, dict) else c)]
    return True


def _comparable(text: str) -> object:
    def by_value(spelling: str) -> tuple[Decimal]:
        # A bare Decimal of 1 would equal True, so the number is wrapped.
        return (Decimal(spelling),)

    return json.loads(text, parse_int=by_value, parse_float=by_value)


def _number(spelling: str) -> float | Raw:
    number = float(spelling)
    if repr(number) == spelling:
        return number
    exponent = spelling.lower().partition("e")[2]
    if math.isinf(number) or len(exponent) > 5:
        _not_finite(spelling)
    return Raw(spelling)


def _not_finite(spelling: str) -> NoReturn:
    raise Refusal("invalid", f"{quoted(spelling)} is not a finite number. Send it as a string.")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise Refusal("invalid", f"{quoted(name)} is given twice in one object. Keep one.")
            seen.add(name)
    return members
