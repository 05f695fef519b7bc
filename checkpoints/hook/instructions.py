"""What a set of fields means."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from checkpoints import schemas
from checkpoints.common import limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import listed, quoted
from checkpoints.hook import mappings, times
from checkpoints.hook.fields import Fields, as_lines, as_text, merged, word

OPENING = ["checkpoint", "start"]
ABOUT_AN_EFFECT = ["effect_begin", "effect_done", "effect_failed"]
EVENTS = [*OPENING, "heartbeat", *ABOUT_AN_EFFECT, "stop", "complete", "claim"]
THREE_STEPS = ["ask", "take", "finish"]
REASONS = get_args(schemas.AgentReason)

_NOTE = {name: default for name, default in schemas.Note().model_dump().items() if name != "goal"}
_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")
_NAME = TypeAdapter(schemas.Name)
# One letter can be typed as up to four code points.
_LONGEST_TYPED_NAME = 4 * limits.NAME


@dataclass
class Instruction:
    """What one message asks Runhold to do."""

    event: str
    key: str | None = None
    run_id: UUID | None = None
    attempt: int = 1
    has_attempt: bool = False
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
    warnings: list[str] = field(default_factory=list)


def is_soft(fields: Fields) -> bool:
    """Whether the sender wants a 200 in place of a 409. This removes `soft` from the fields."""
    value = as_text("soft", fields.pop("soft", "0")).lower()
    return choice("soft", value, [*_YES, *_NO]) in _YES


def event_of(rest: "Rest") -> str:
    return choice("event", rest.text("event") or "checkpoint", [*EVENTS, *THREE_STEPS])


def read(event: str, rest: "Rest") -> Instruction:
    instruction = Instruction(event)
    instruction.key, instruction.run_id = rest.key_or_run_id()
    typed_attempt = rest.text("attempt")
    instruction.attempt, instruction.has_attempt = _attempt(typed_attempt), bool(typed_attempt)
    instruction.warnings = mappings.warnings(rest.fields)
    instruction.request_id = rest.text("request_id")
    if instruction.request_id and mappings.is_failed_name(instruction.request_id):
        if event not in ("effect_done", "effect_failed"):
            raise mappings.refusal("request_id", instruction.request_id)
        # A report is never turned away. Repeating one does no harm.
        instruction.request_id = None
    instruction.goal = rest.text("goal")
    instruction.step = rest.name("step")
    instruction.effect = rest.name("effect")
    _require_fitting_effect(instruction)
    if instruction.effect:
        instruction.summary = rest.text("summary") or ""
    if instruction.event == "stop":
        usual = "needs_approval" if instruction.effect else "other"
        instruction.reason = choice("reason", rest.text("reason") or usual, REASONS)
        instruction.detail = _prose(rest.take("detail"))
        if typed := rest.text("not_before"):
            instruction.not_before = times.read("not_before", typed)

    if instruction.event == "claim":
        # Nothing may be slipped into a run between its approval and its resume.
        instruction.ignored = list(rest.fields)
        instruction.warnings += ignoring(rest)
        return instruction
    instruction.note = _note(rest)
    instruction.state = rest.group("state")
    if not instruction.effect:
        instruction.state = merged(instruction.state, rest.fields)
    elif instruction.event in ("effect_begin", "stop"):
        instruction.args = merged(rest.group("args"), rest.fields)
        mappings.refuse_failed(instruction.args)
    else:
        instruction.result = merged(rest.group("result"), rest.fields)
    if instruction.effect and (beside := [*instruction.note, *instruction.state]):
        instruction.warnings.append(
            f"{_fields_named(beside)} went into the run's note or state, and not into the effect. "
            f"No approval covers that. To make it an argument, name it args__{beside[0][:40]}."
        )
    if instruction.step and event in ("start", "heartbeat", "complete", "stop"):
        instruction.warnings.append("`step` was not finished. Only a checkpoint finishes a step.")
    return instruction


def ignoring(rest: "Rest") -> list[str]:
    if not rest.fields:
        return []
    return [f"{_fields_named(list(rest.fields))} means nothing to this event, and was ignored."]


def _fields_named(names: list[str]) -> str:
    return listed([f"`{name[:40]}`" for name in names], 5)


class Rest:
    """The fields that have not been given a meaning yet."""

    def __init__(self, fields: Fields) -> None:
        self.fields = dict(fields)

    def take(self, name: str) -> object:
        if name not in self.fields:
            # Names are in lower case by now, so `notBefore` is found as `notbefore`.
            name = name.replace("_", "")
        return self.fields.pop(name, None)

    def text(self, name: str) -> str | None:
        value = self.take(name)
        if value is None:
            return None
        return as_text(name, value) or None

    def name(self, name: str) -> str | None:
        text = self.text(name)
        if text is None:
            return None
        if "\n" in text:
            raise Refusal("invalid", f"`{name}` is {quoted(text)}: more than one line.")
        if mappings.is_failed_name(text):
            # If it were taken, all the runs of a flow with a broken mapping would share one key.
            raise mappings.refusal(name, text)
        # An accent can be stored in two ways, which must not make two keys. Longer text is
        # refused below, and would be slow to normalise.
        if len(text) <= _LONGEST_TYPED_NAME:
            text = unicodedata.normalize("NFC", text)
        try:
            return _NAME.validate_python(text)
        except ValidationError as error:
            raise schemas.refusal_for({**e, "loc": [name]} for e in error.errors()) from None

    def key_or_run_id(self) -> tuple[str | None, UUID | None]:
        # A run that already has such a key is reached by its id, whatever the flow sends beside it.
        if self.fields.get("run_id") and mappings.is_failed_name(str(self.fields.get("key", ""))):
            del self.fields["key"]
        key = self.name("key")
        return key, None if key else _run_id(self.text("run_id"))

    def group(self, name: str) -> Fields:
        if not isinstance(self.fields.get(name), dict):
            return {}
        members: Fields = self.fields.pop(name)
        return members


def _note(rest: Rest) -> Fields:
    grouped = Rest(rest.group("note"))
    note: Fields = {}
    for name, default in _NOTE.items():
        value = grouped.take(name) or rest.take(name)
        if value is None:
            continue
        if isinstance(default, dict):
            sections = value if isinstance(value, dict) else {name: value}
            note[name] = {heading: "\n".join(as_lines(text)) for heading, text in sections.items()}
        elif isinstance(default, list):
            note[name] = as_lines(value)
        else:
            note[name] = _prose(value)
    if grouped.fields:
        rest.fields["note"] = grouped.fields
    return note


def _prose(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return "\n".join(as_lines(value))


def choice(name: str, typed: str, valid: Sequence[str]) -> str:
    if len(typed) <= limits.NAME:
        for option in valid:
            if _letters(typed) == _letters(option):
                return option
    nearest = _nearest(typed[:40], valid)
    guess = f" Did you mean {nearest}?" if nearest else ""
    shown = quoted(typed[:30])
    raise Refusal("invalid", f"`{name}` is {shown}.{guess} Use one of: {', '.join(valid)}.")


def _letters(text: str) -> str:
    return word(text).replace("_", "").replace(".", "")


def _nearest(typed: str, valid: Sequence[str]) -> str | None:
    # "begin effect" is effect_begin with its words turned round.
    turned = "_".join(reversed(word(typed).split("_")))
    if turned in valid:
        return turned
    matches = difflib.get_close_matches(_letters(typed), valid, n=1)
    return matches[0] if matches else None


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
        if typed:
            raise Refusal(
                "invalid", f"`run_id` is {quoted(typed)}, which is no run's id."
            ) from None
        raise missing_key() from None


def missing_key() -> Refusal:
    detail = "`key` is missing. Give each job a name of its own, such as its order number."
    return Refusal("invalid", detail)


def _require_fitting_effect(instruction: Instruction) -> None:
    if instruction.event in ABOUT_AN_EFFECT and not instruction.effect:
        raise Refusal("invalid", f"{instruction.event} needs `effect`: a name such as refund.")
    if instruction.effect and instruction.event not in (*ABOUT_AN_EFFECT, "stop", "claim"):
        cure = f"Set `event` to {', '.join(ABOUT_AN_EFFECT)} or, to propose it, stop."
        raise Refusal("invalid", f"`effect` means nothing to the event {instruction.event}. {cure}")
