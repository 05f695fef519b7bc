"""Makes one tidy set of fields out of names and values as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from checkpoints.common import exact_json, limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import PLAIN_NUMBER, quoted
from checkpoints.hook.body import Pairs

Fields = dict[str, Any]

_BULLET = re.compile(r"^\s*[-*\u2022]\s+")


class Repeated(list[object]):
    """The values of a form field that was given more than once."""


@dataclass(frozen=True, slots=True)
class _Field:
    # The tidied names of the groups that it lies in, and then its own.
    path: tuple[str, ...]
    # The same names, as they were typed.
    spelling: tuple[str, ...]
    value: object


def word(text: str) -> str:
    """One spelling for `Not Before`, ` not-before` and `NOT_BEFORE`."""
    text = unicodedata.normalize("NFKC", text)
    return re.sub(r"[\s\-\u2010-\u2015]+", "_", text.strip().strip("\ufeff\u200b")).lower()


def tidy(pairs: Pairs) -> Fields:
    """Nested by `a__b`, with blank fields left out."""
    fields: Fields = {}
    spellings: dict[tuple[str, ...], tuple[str, ...]] = {}
    for field in _within_limits(_walk(pairs)):
        value, is_item = field.value, field.spelling[-1].endswith("[]")
        if isinstance(value, str):
            value = value.replace("\r\n", "\n").strip()
        # A blank item keeps its place, or two lists would no longer line up.
        if isinstance(value, dict) or value is None or (value == "" and not is_item):
            continue
        *groups, name = field.path
        if not name:
            raise Refusal("invalid", f"The value {quoted(value)} has no field name.")
        group = _group_at(groups, fields)
        first_spelling = spellings.setdefault(field.path, field.spelling)
        if name not in group:
            group[name] = Repeated([value]) if is_item and not isinstance(value, list) else value
        elif field.spelling != first_spelling or isinstance(group[name], dict):
            # Two spellings of one name are a mistake, unless they agree.
            if exact_json.dumps(group[name]) != exact_json.dumps(value):
                raise _clash(name)
        elif isinstance(group[name], Repeated):
            group[name].append(value)
        else:
            # A form repeats a name to give a list.
            group[name] = Repeated([group[name], value])
    return fields


def _walk(
    pairs: Iterable[tuple[str, object]], path: tuple[str, ...] = (), spelling: tuple[str, ...] = ()
) -> Iterator[_Field]:
    """Every field and group, each group before its members."""
    for name, value in pairs:
        # Checked before tidying, which takes quadratic time over a long run of accents.
        if len(name) > limits.HOOK_NAME:
            raise _too_long(name)
        field = _Field((*path, *_path_of(name)), (*spelling, name), value)
        if len(field.path) > limits.NESTING:
            raise Refusal("invalid", f"{quoted(name)} {exact_json.TOO_DEEP}.")
        yield field
        if isinstance(value, dict):
            yield from _walk(value.items(), field.path, field.spelling)


def _path_of(name: str) -> list[str]:
    # `a[b]` and `a[]` are how some tools spell `a__b` and a list.
    parts = re.sub(r"\[([^\[\]]+)\]", r"__\1", name.removesuffix("[]")).split("__")
    if not all(part.strip() for part in parts):
        # A name such as `__id` is not a field inside a group.
        parts = [name]
    return [word(part) for part in parts]


def _within_limits(fields: Iterable[_Field]) -> Iterator[_Field]:
    """Names count in full, because a flat reply repeats a group's name for each of its fields."""
    characters = 0
    for count, field in enumerate(fields, start=1):
        if count > limits.HOOK_FIELDS:
            detail = f"A message takes {limits.HOOK_FIELDS:,} fields at most, groups included."
            raise Refusal("invalid", f"{detail} Send only those that the run needs.")
        full_name = "__".join(field.path)
        if len(full_name) > limits.HOOK_NAME:
            raise _too_long(full_name)
        characters += len(full_name)
        if characters > limits.HOOK_NAMES:
            detail = f"The fields' names, with their groups', pass {limits.HOOK_NAMES:,} characters"
            raise Refusal("invalid", f"{detail} in all. Shorten them, or send fewer.")
        yield field


def _group_at(names: list[str], fields: Fields) -> Fields:
    for name in names:
        group = fields.setdefault(name, {})
        if not isinstance(group, dict):
            raise _clash(name)
        fields = group
    return fields


def _too_long(name: str) -> Refusal:
    detail = f"is over {limits.HOOK_NAME:,} characters, with the names of its groups. Shorten it."
    return Refusal("invalid", f"The field name {quoted(name)} {detail}")


def _clash(name: str) -> Refusal:
    return Refusal("invalid", f"{quoted(name)} is given twice, with different values. Keep one.")


def as_text(name: str, value: object) -> str:
    if isinstance(value, Repeated):
        if any(item != value[0] for item in value):
            raise _clash(name)
        value = value[0]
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
    lines = "\n".join(map(_item_text, items)).splitlines()
    bare_lines = (_BULLET.sub("", line).strip() for line in lines)
    return [line for line in bare_lines if line]


def _item_text(item: object) -> str:
    # These read the same in JSON, and the encoder is slow to start for each of many items.
    if type(item) in (str, int, float, exact_json.Raw):
        return str(item)
    return exact_json.dumps(item)


def as_names(value: object) -> list[str]:
    """A list as people type one: on lines or, if there is one line, with commas between."""
    lines = as_lines(value) if value is not None else []
    if len(lines) == 1 and not isinstance(value, list):
        return [part.strip() for part in lines[0].split(",") if part.strip()]
    return lines


def merged(earlier: Fields, later: Fields) -> Fields:
    both = dict(earlier)
    for name, value in later.items():
        if isinstance(value, dict) and isinstance(both.get(name), dict):
            both[name] = merged(both[name], value)
        else:
            both[name] = value
    return both


def flattened(prefix: str, value: object) -> Fields:
    """`{"a": {"b": 1}}` as `state_a__b`, and a list as lines."""
    if value is None:
        return {}
    if not isinstance(value, dict):
        return {prefix: _flat(value)}
    return {f"{prefix}_{name}": flat for name, flat in _flat_members("", value)}


def _flat_members(above: str, group: Fields) -> Iterator[tuple[str, object]]:
    for name, member in group.items():
        full_name = above + name
        if not isinstance(member, dict):
            yield full_name, _flat(member)
        elif len(full_name) > limits.HOOK_NAME:
            # Stored values can hold longer names than a message. Such a name is not repeated.
            yield full_name, exact_json.dumps(member)
        else:
            yield from _flat_members(f"{full_name}__", member)


def _flat(value: object) -> object:
    if isinstance(value, list):
        return "\n".join(map(_item_text, value))
    if type(value) in (int, float, exact_json.Raw) and not _survives_javascript(str(value)):
        return str(value)
    return value


def _survives_javascript(number: str) -> bool:
    """Most no-code tools read a number as a float, which would make an account another one."""
    exact = Decimal(number)
    return abs(exact) < 2**53 and Decimal(repr(float(exact))) == exact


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
    if PLAIN_NUMBER.fullmatch(str(first)) and PLAIN_NUMBER.fullmatch(str(second)):
        return Decimal(str(first)) == Decimal(str(second))
    return first == second
