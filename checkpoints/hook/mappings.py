"""What no-code tools send in place of a value whose mapping failed."""

import re
from collections.abc import Iterator

from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted
from checkpoints.hook.fields import Fields

_PLACEHOLDER = r"\{\{.{0,200}\}\}|[$@#%]\{.{1,200}\}"
_NOTHING = (
    r"undefined|NaN|Invalid Date(?:Time)?|\[object Object\]|\[undefined\]|\[Object: .{0,200}\]"
)
_SPREADSHEET = r"#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|ERROR!|NUM!)"
_FAILED = rf"{_PLACEHOLDER}|(?<![^\W_])(?:{_NOTHING})(?![^\W_])|{_SPREADSHEET}"
_ANYWHERE = re.compile(_FAILED)
_ONLY = re.compile(rf"=?(?:{_FAILED})")
# These are ordinary words in other fields, but no job is called by them.
_NO_NAME = re.compile(
    r"(?i:null|none|nil|undefined|\[null\]|\[empty\]|\(null\))|.*[\W_](?:null|None)"
)
_CURE = "In your tool, pick that value from an earlier step again."


def is_failed_name(text: str) -> bool:
    return "{{" in text or bool(_ANYWHERE.search(text[:1000]) or _NO_NAME.fullmatch(text[:1000]))


def refusal(name: str, value: object) -> Refusal:
    cause = "a placeholder that was not filled in, or a mapping that failed"
    return Refusal("invalid", f"`{name[:40]}` is {quoted(value)}: {cause}. {_CURE}")


def refuse_failed(fields: Fields) -> None:
    """For arguments: nobody should be asked to approve a payment of `undefined`."""
    for name, text in _texts("", fields):
        if _ONLY.fullmatch(text):
            raise refusal(name, text)


def warnings(fields: Fields) -> list[str]:
    suspect = [name for name, text in _texts("", fields) if _ANYWHERE.search(text[:2000])]
    return [f"`{name}` looks as if its mapping failed. {_CURE}" for name in suspect[:3]]


def _texts(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for own, member in value.items():
            yield from _texts(f"{name}__{own}" if name else own, member)
    elif isinstance(value, list):
        for item in value[:1000]:
            yield from _texts(name, item)
