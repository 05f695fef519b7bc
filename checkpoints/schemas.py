"""What an agent may send, checked the same way at every door."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)

from checkpoints.common import exact_json, invisible, limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import UNSTORABLE, cut, quoted, storable


def _before(clean: Callable[[str], str]) -> BeforeValidator:
    # Pydantic rejects a lone surrogate outright, so text is cleaned before it looks.
    return BeforeValidator(lambda value: clean(value) if isinstance(value, str) else value)


def _name(value: str) -> str:
    if UNSTORABLE.search(value):
        raise ValueError("must not hold NUL or a lone surrogate")
    # "credit " must not be a second effect beside "credit".
    return value.strip()


def _label_name(value: str) -> str:
    if ":" in value:
        raise ValueError("must not hold a colon, which parts a label's name from its value")
    return _name(value)


def _within_nesting(value: object) -> object:
    if exact_json.too_deep(value):
        raise ValueError(exact_json.TOO_DEEP)
    return value


def _moment(value: object) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else None
        if isinstance(value, str):
            moment = datetime.fromisoformat(value.strip().upper())
        if moment and moment.tzinfo and 1970 <= moment.year < 9000:
            return moment.astimezone(UTC)
    except ValueError:
        pass
    raise ValueError("must be an RFC 3339 time with its zone, such as 2027-01-31T09:00:00Z")


Item = TypeVar("Item")
# Checking stops at the first wrong item. An error for each of many would take seconds to build.
Items = Annotated[list[Item], Field(fail_fast=True)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME), _before(_name)]
LabelName = Annotated[str, Field(min_length=1, max_length=limits.LABEL_NAME), _before(_label_name)]
LabelValue = Name
Text = Annotated[str, _before(storable)]
Detail = Annotated[str, _before(lambda text: cut(storable(text), limits.DETAIL))]
Goal = Annotated[
    str,
    Field(min_length=1, max_length=limits.GOAL),
    _before(lambda text: storable(text) if text.strip() else ""),
]
Json = Annotated[Any, AfterValidator(_within_nesting)]
Seconds = Annotated[int, Field(ge=limits.MIN_TIMEOUT, le=limits.MAX_TIMEOUT)]
Moment = Annotated[datetime, BeforeValidator(_moment)]
Kind = Literal["milestone", "periodic", "pre_risk", "quick"]
AgentReason = Literal["budget_cap", "context_limit", "needs_approval", "error", "shutdown", "other"]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, data: object) -> object:
        """Name an unknown field, and read null as "not given"."""
        if not isinstance(data, dict):
            return data
        if unknown := [name for name in data if name not in cls.model_fields]:
            valid = ", ".join(cls.model_fields) or "none"
            raise ValueError(f"has the unknown field {quoted(unknown[0])}. Its fields are: {valid}")
        return {name: value for name, value in data.items() if value is not None}


class Note(Input):
    """The agent's own account of the run. Prose never finishes a step or records an effect."""

    goal: Text = ""
    now: Text = ""
    done: Items[Text] = []
    in_flight: Items[Text] = []
    next: Items[Text] = []
    blocked: Items[Text] = []
    decisions: Items[Text] = []
    dead_ends: Items[Text] = []
    facts: Items[Text] = []
    files: Items[Text] = []
    agents: Items[Text] = Field([], description="Sub-agents and awaited results.")
    access: Items[Text] = Field([], description="Names of credentials, never their values.")
    lessons: Items[Text] = []
    rollback: Text = ""
    written_at: Text = ""
    other: dict[Text, Text] = Field({}, fail_fast=True, description="Other sections, by heading.")


class Step(Input):
    id: Name
    effects: Items[Name] = []


PlanStep = Annotated[
    Step,
    BeforeValidator(
        lambda step: step if isinstance(step, dict | Step) else {"id": step},
        json_schema_input_type=Name | Step,
    ),
]


class Start(Input):
    goal: Goal
    key: Name | None = Field(None, description="Your own name for the run. Usable once, ever.")
    plan: Items[PlanStep] = Field([], max_length=limits.PLAN_STEPS)
    state: Json = Field(None, description="The run's input.")
    idle_timeout: Seconds | None = None
    approvers: Items[Name] | None = Field(None, description="Usernames. Only narrows the policy.")
    labels: dict[LabelName, LabelValue] = Field(
        {}, fail_fast=True, max_length=limits.LABELS, description="For finding runs. Never edited."
    )

    @model_validator(mode="after")
    def _plan_is_sound(self) -> Self:
        effects = [name for step in self.plan for name in step.effects]
        _once_each("plan", "step", (step.id for step in self.plan))
        _once_each("plan", "effect", map(invisible.plain, effects))
        if len(effects) > limits.EFFECTS:
            raise ValueError(f"has more than {limits.EFFECTS:,} effects in `plan`. Split the run")
        return self


class Save(Input):
    step: Name | None = None
    kind: Kind = "milestone"
    finished: bool | None = Field(None, description="Default: true for a milestone with a step.")
    result: Json = None
    state: Json = None
    note: Note | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.finished and self.step is None:
            raise ValueError("has `finished` but no `step`. Name the step that finished")
        if self.kind == "pre_risk" and not (self.note and self.note.rollback.strip()):
            raise ValueError("is pre_risk, so it needs `note.rollback`: how to undo what follows")
        return self

    @property
    def finishes_step(self) -> bool:
        if self.finished is None:
            return self.kind == "milestone" and self.step is not None
        return self.finished


class Batch(Input):
    items: Items[Save] = Field(min_length=1, max_length=limits.BATCH)


class Heartbeat(Input):
    next_within: Seconds | None = Field(
        None, description="Do not expect the next write before this many seconds have passed."
    )


class EffectRequest(Input):
    name: Name
    tool: Name | None = Field(None, description="Gates and rules match it as they match `name`.")
    summary: Detail = ""
    args: Json = None


class Begin(EffectRequest):
    step: Name | None = None
    gated: bool = Field(False, description="Needs an approval, even if no gate or rule says so.")


class Proposal(EffectRequest):
    editable: Items[str] = Field([], description="The arguments that an approver may change.")
    may_repeat: Items[Name] = Field(
        [], description="Earlier effects. An approver says whether this is one of them again."
    )

    @model_validator(mode="after")
    def _editable_arguments_exist(self) -> Self:
        given = self.args if isinstance(self.args, dict) else {}
        for name in self.editable:
            if name not in given:
                raise ValueError(f"has {quoted(name)} in `editable`, but not in `args`")
        _once_each("editable", "argument", self.editable)
        return self


class Question(Input):
    id: Name
    text: Goal
    kind: Literal["choice", "text", "number", "yes_no"] = "text"
    options: Items[Name] = Field([], max_length=limits.OPTIONS, description="For a choice.")

    @model_validator(mode="after")
    def _options_suit_the_kind(self) -> Self:
        if self.options and "kind" not in self.model_fields_set:
            self.kind = "choice"
        if self.kind == "choice" and not self.options:
            raise ValueError("is a choice, so it needs `options`")
        if self.kind != "choice" and self.options:
            raise ValueError(f"has `options`, which a {self.kind} question does not take")
        _once_each("options", "option", map(invisible.plain, self.options))
        return self


class Finish(Input):
    name: Name
    outcome: Literal["done", "failed"] = Field(
        description="`failed` means that it certainly did not happen. A time-out is not that."
    )
    result: Json = None


class Stop(Input):
    reason: Literal[AgentReason, "possible_repeat"]
    detail: Detail = ""
    not_before: Annotated[
        Moment | None, WithJsonSchema({"type": ["string", "null"], "format": "date-time"})
    ] = None
    proposed: Items[Proposal] = Field([], max_length=limits.EFFECTS)
    questions: Items[Question] = Field([], max_length=limits.QUESTIONS)

    @model_validator(mode="after")
    def _proposals_differ(self) -> Self:
        names = (invisible.plain(proposal.name) for proposal in self.proposed)
        _once_each("proposed", "effect", names)
        _once_each("questions", "question", (question.id for question in self.questions))
        if sum(len(proposal.editable) for proposal in self.proposed) > limits.EDITABLE:
            raise ValueError(f"has more than {limits.EDITABLE:,} editable arguments in all")
        return self


class Complete(Input):
    result: Json = None


class Nothing(Input):
    """For routes that take no fields."""


def _once_each(field: str, what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"names the {what} {quoted(name)} twice in `{field}`. Rename one")


def refusal_for(errors: Iterable[Mapping[str, Any]]) -> Refusal:
    """One sentence for each of pydantic's first few complaints."""
    sentences = []
    for error in list(errors)[:3]:
        field = cut(storable(".".join(map(str, error["loc"]))), 80, "…")
        subject = f"`{field}`" if field else "The request"
        if error["type"] == "value_error":
            sentences.append(f"{subject} {error['msg'].removeprefix('Value error, ')}.")
        elif error["type"] == "missing":
            sentences.append(f"{subject} is required." if field else "A JSON body is required.")
        elif error["type"] in ("model_type", "model_attributes_type"):
            sentences.append(f"{subject} must be a JSON object.")
        else:
            sentences.append(f"{subject}: {error['msg']}.")
    return Refusal("invalid", " ".join(sentences))
