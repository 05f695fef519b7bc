"""Makes one tidy set of fields out of names and values as people type them."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from checkpoints import exact_json, limits
from checkpoints.errors import Refusal
from checkpoints.hook.body import Pairs
from checkpoints.text import quoted

Fields = dict[str, Any]


class Repeated(list[object]):
    """The values of a form field that was given more than once."""


def word(text: str) -> str:
    """ "Not Before", " not-before" and "NOT_BEFORE" are one word."""
    text = unicodedata.normalize("NFKC", text)
    return re.sub(r"[\s\-\u2010-\u2015]+", "_", text.strip().strip("\ufeff\u200b")).lower()


def tidy(pairs: Pairs) -> Fields:
    """Nested by `a__b`, with blank fields left out."""
    fields: Fields = {}
    spellings: dict[tuple[str, ...], str] = {}
    for path, spelling, value in _leaves((), "", pairs):
        holder: Any = fields
        for name in path[:-1]:
            holder = holder.setdefault(name, {})
            if not isinstance(holder, dict):
                raise _clash(name)
        name = path[-1]
        is_a_repeat = spellings.setdefault(path, spelling) == spelling
        if holder.setdefault(name, value) == value:
            continue
        if not is_a_repeat or isinstance(holder[name], dict):
            raise _clash(name)
        earlier = holder[name] if isinstance(holder[name], Repeated) else [holder[name]]
        holder[name] = Repeated([*earlier, value])
    return fields


def _leaves(
    above: tuple[str, ...], spelt: str, pairs: Pairs
) -> Iterator[tuple[tuple[str, ...], str, object]]:
    for name, value in pairs:
        # `a[b]` and `a[]` are how some tools spell `a__b` and a list.
        parts = re.sub(r"\[([^\[\]]+)\]", r"__\1", name.removesuffix("[]")).split("__")
        path = (*above, *(map(word, parts) if all(map(str.strip, parts)) else [word(name)]))
        value = value.replace("\r\n", "\n").strip() if isinstance(value, str) else value
        if len(path) > limits.NESTING:
            raise Refusal("invalid", f"{quoted(name)} {exact_json.TOO_DEEP}.")
        if isinstance(value, dict):
            yield from _leaves(path, f"{spelt}{name}.", list(value.items()))
        elif value not in (None, ""):
            if not path[-1]:
                raise Refusal("invalid", f"The value {quoted(value)} has no field name.")
            yield path, spelt + name, value


def _clash(name: str) -> Refusal:
    return Refusal("invalid", f"{quoted(name)} is given twice, with different values. Keep one.")


def as_text(name: str, value: object) -> str:
    if isinstance(value, Repeated):
        raise _clash(name)
    if isinstance(value, list) and len(value) == 1:
        return as_text(name, value[0])
    if isinstance(value, list | dict):
        raise Refusal("invalid", f"`{name}` takes one value, not a list or a group of fields.")
    if isinstance(value, str):
        return value.strip()
    # A spreadsheet's 1042.0 is the same key as 1042.
    return re.sub(r"\.0+$", "", exact_json.dumps(value))


def as_lines(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    texts = (item if isinstance(item, str) else exact_json.dumps(item) for item in items)
    lines = (re.sub(r"^\s*[-*\u2022]\s+", "", line) for text in texts for line in text.splitlines())
    return [line.strip() for line in lines if line.strip()]


def merged(earlier: Fields, later: Fields) -> Fields:
    both = dict(earlier)
    for name, value in later.items():
        nested = isinstance(value, dict) and isinstance(both.get(name), dict)
        both[name] = merged(both[name], value) if nested else value
    return both


def flattened(prefix: str, value: object) -> Fields:
    """`{"a": {"b": 1}}` as `state_a__b`, and a list as lines."""
    if not isinstance(value, dict):
        return {} if value is None else {prefix: _flat(value)}

    def leaves(above: str, members: Fields) -> Iterator[tuple[str, object]]:
        for name, member in members.items():
            if isinstance(member, dict):
                yield from leaves(f"{above}{name}__", member)
            else:
                yield above + name, _flat(member)

    return dict(leaves(f"{prefix}_", value))


def _flat(value: object) -> object:
    if isinstance(value, list):
        return "\n".join(
            item if isinstance(item, str) else exact_json.dumps(item) for item in value
        )
    return value


def alike(first: Fields, second: Fields) -> bool:
    """The same arguments, allowing for a tool that turns numbers and booleans into text."""
    ours, theirs = flattened("", first), flattened("", second)
    return ours.keys() == theirs.keys() and all(_alike(ours[name], theirs[name]) for name in ours)


def _alike(first: object, second: object) -> bool:
    # Two texts must match exactly: 007 and 7 may be different accounts.
    if isinstance(first, str) and isinstance(second, str):
        return first == second
    if isinstance(first, bool) or isinstance(second, bool):
        return str(first).lower() == str(second).lower()
    plain = (re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", str(v)) for v in (first, second))
    return first == second or (all(plain) and Decimal(str(first)) == Decimal(str(second)))
