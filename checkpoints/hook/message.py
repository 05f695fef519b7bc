"""What a set of fields means."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from checkpoints import inputs
from checkpoints.errors import Refusal
from checkpoints.hook import times
from checkpoints.hook.fields import Fields, as_lines, as_text, merged, word
from checkpoints.text import quoted

OPENING = ["checkpoint", "start"]
ABOUT_AN_EFFECT = ["effect_begin", "effect_done", "effect_failed"]
EVENTS = [*OPENING, "heartbeat", *ABOUT_AN_EFFECT, "stop", "complete", "claim"]
REASONS = get_args(inputs.AgentReason)

_NOTE = {name: default for name, default in inputs.Note().model_dump().items() if name != "goal"}
_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_NAME = TypeAdapter(inputs.Name)


@dataclass
class Message:
    event: str
    key: str | None = None
    run_id: UUID | None = None
    attempt: int = 1
    request_id: str | None = None
    goal: str | None = None
    step: str | None = None
    effect: str | None = None
    summary: str = ""
    reason: str | None = None
    detail: str = ""
    not_before: datetime | None = None
    note: Fields = field(default_factory=dict)
    state: Fields = field(default_factory=dict)
    args: Fields = field(default_factory=dict)
    result: Fields = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)


def is_soft(fields: Fields) -> bool:
    """Takes `soft` out of the fields."""
    value = as_text("soft", fields.pop("soft", "0")).lower()
    return _choice("soft", value, [*_YES, *_NO]) in _YES


def read(fields: Fields) -> Message:
    rest = _Rest(fields)
    message = Message(_choice("event", rest.text("event") or "checkpoint", EVENTS))
    message.key = rest.name("key")
    if message.key is None:
        message.run_id = _run_id(rest.text("run_id"))
    message.attempt = _attempt(rest.text("attempt"))
    message.request_id, message.goal = rest.text("request_id"), rest.text("goal")
    message.step, message.effect = rest.name("step"), rest.name("effect")
    _require_fitting_effect(message)
    if message.effect:
        message.summary = rest.text("summary") or ""
    if message.event == "stop":
        usual = "needs_approval" if message.effect else "other"
        message.reason = _choice("reason", rest.text("reason") or usual, REASONS)
        message.detail = _prose(rest.take("detail"))
        if typed := rest.text("not_before"):
            message.not_before = times.read("not_before", typed)

    if message.event == "claim":
        # Nothing may be slipped into a run between its approval and its resume.
        message.ignored = list(rest.fields)
        return message
    message.note = _note(rest)
    message.state = rest.group("state")
    if not message.effect:
        message.state = merged(message.state, rest.fields)
    elif message.event in ("effect_begin", "stop"):
        message.args = merged(rest.group("args"), rest.fields)
    else:
        message.result = merged(rest.group("result"), rest.fields)
    return message


class _Rest:
    """The fields that have not been given a meaning yet."""

    def __init__(self, fields: Fields) -> None:
        self.fields = dict(fields)

    def take(self, name: str) -> object:
        # notBefore has lost its capital by now.
        return self.fields.pop(name if name in self.fields else name.replace("_", ""), None)

    def text(self, name: str) -> str | None:
        value = self.take(name)
        return None if value is None else as_text(name, value) or None

    def name(self, name: str) -> str | None:
        if (text := self.text(name)) is None:
            return None
        if "\n" in text or "{{" in text:
            # Or every run whose mapping failed would share one key.
            cause = "more than one line" if "\n" in text else "a placeholder that was not filled in"
            raise Refusal("invalid", f"`{name}` is {quoted(text)}: {cause}.")
        try:
            # An accent can be stored in two ways, which must not make two keys.
            return _NAME.validate_python(unicodedata.normalize("NFC", text))
        except ValidationError as error:
            raise inputs.refusal_for({**e, "loc": [name]} for e in error.errors()) from None

    def group(self, name: str) -> Fields:
        return self.fields.pop(name) if isinstance(self.fields.get(name), dict) else {}


def _note(rest: _Rest) -> Fields:
    grouped, note = _Rest(rest.group("note")), Fields()
    for name, default in _NOTE.items():
        value = grouped.take(name) or rest.take(name)
        if value is None:
            continue
        if isinstance(default, dict):
            sections = value if isinstance(value, dict) else {name: value}
            note[name] = {heading: "\n".join(as_lines(text)) for heading, text in sections.items()}
        else:
            note[name] = as_lines(value) if isinstance(default, list) else _prose(value)
    if grouped.fields:
        rest.fields["note"] = grouped.fields
    return note


def _prose(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else "\n".join(as_lines(value))


def _choice(name: str, typed: str, valid: Sequence[str]) -> str:
    spelt = word(typed).replace("_", "").replace(".", "")
    for option in valid:
        if spelt == option.replace("_", ""):
            return option
    # "begin effect" is nearest to effect_begin once its words are turned round.
    turned = "_".join(reversed(word(typed[:40]).split("_")))
    nearest = [turned] if turned in valid else difflib.get_close_matches(spelt[:40], valid, 1)
    guess = f" Did you mean {nearest[0]}?" if nearest else ""
    shown = quoted(typed[:30])
    raise Refusal("invalid", f"`{name}` is {shown}.{guess} Use one of: {', '.join(valid)}.")


def _attempt(typed: str | None) -> int:
    number = (typed or "1").removesuffix(".0")
    if not (number.isdecimal() and len(number) < 10 and int(number) >= 1):
        cure = "Use the `attempt` from the claim's reply, or leave it out before any claim."
        raise Refusal("invalid", f"`attempt` is {quoted(typed)}. {cure}")
    return int(number)


def _run_id(typed: str | None) -> UUID:
    try:
        return UUID(typed or "")
    except ValueError:
        detail = "`key` is missing. Give each job a name of its own, such as its order number."
        raise Refusal("invalid", detail) from None


def _require_fitting_effect(message: Message) -> None:
    if message.event in ABOUT_AN_EFFECT and not message.effect:
        raise Refusal("invalid", f"{message.event} needs `effect`: a name such as refund.")
    if message.effect and message.event not in (*ABOUT_AN_EFFECT, "stop", "claim"):
        cure = f"Set `event` to {', '.join(ABOUT_AN_EFFECT)} or, to propose it, stop."
        raise Refusal("invalid", f"`effect` means nothing to the event {message.event}. {cure}")
