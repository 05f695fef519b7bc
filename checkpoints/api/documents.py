"""What the API answers. These types are also the source of the OpenAPI page."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, Generic, Literal, NotRequired, TypeVar, cast
from uuid import UUID

# Pydantic needs this TypedDict before Python 3.12.
from typing_extensions import TypedDict

from checkpoints import schemas
from checkpoints.api import results
from checkpoints.common import exact_json
from checkpoints.common.errors import CODES
from checkpoints.common.exact_json import raw
from checkpoints.common.text import decoded
from checkpoints.credentials import leases
from checkpoints.models import (
    Agent,
    Checkpoint,
    Effect,
    Event,
    EventType,
    Payload,
    Reason,
    Run,
    Status,
)
from checkpoints.rules import policy, progress

Item = TypeVar("Item")
# Whether a reply holds results past its first few megabytes of them.
Large = Literal["include", "omit"]
# Named enums, so that a generated client gets a type for each.
Code = StrEnum("Code", list(CODES))  # type: ignore[misc]
EffectStatus = StrEnum("EffectStatus", Effect.Status.values)  # type: ignore[misc]


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: Code
    detail: str
    run_id: NotRequired[UUID]
    run_status: NotRequired[Status]
    review_url: NotRequired[str]
    reason: NotRequired[Reason]
    not_before: NotRequired[datetime]
    approved_args: NotRequired[Any]
    same_as: NotRequired[str]
    retry_after: NotRequired[int]


class EffectOut(TypedDict):
    name: str
    tool: str | None
    step: str | None
    status: EffectStatus
    summary: str
    args: Any
    editable: list[str]
    # What the agent had asked for, if a person edited it.
    proposed_args: Any
    result: Any
    settled_by: str | None
    reference: str | None
    same_as: str | None
    known_to_model: bool
    idempotency_key: str


class RunOut(TypedDict):
    id: UUID
    key: str | None
    goal: str
    labels: dict[str, str]
    status: Status
    attempt: int
    revision: int
    reason: Reason | None
    detail: str
    not_before: datetime | None
    idle_timeout: int
    last_step: str | None
    next_step: str | None
    done: list[str]
    effects: list[EffectOut]
    questions: list[dict[str, Any]]
    # Once the run is completed: the effects that were approved, and are not done.
    not_carried_out: list[str]
    who_may_resume: list[str]
    review_url: str
    saved_at: datetime | None


class WholeRun(RunOut):
    result: Any


class StartedRun(RunOut):
    lease: str
    holds: bool


class Approver(TypedDict):
    username: str
    name: str
    comment: str
    at: datetime


class ClaimedRun(StartedRun):
    state: Any
    note: dict[str, Any]
    results: dict[str, Any]
    # With `large=omit`: the steps whose results are left out, each with its checkpoint's number.
    omitted_results: dict[str, int]
    answers: dict[str, Any]
    approved_by: list[Approver]


class Saved(TypedDict):
    seq: int
    step: str | None
    kind: schemas.Kind
    note: dict[str, Any]
    saved_at: datetime


class SavedBatch(TypedDict):
    items: list[Saved]


class StepResult(TypedDict):
    result: Any


class CheckpointOut(Saved):
    attempt: int
    finished: bool
    markdown: str | None
    result: Any
    state: Any


class Alive(TypedDict):
    status: Status
    deadline: datetime | None


class Cleared(TypedDict):
    proceed: bool
    idempotency_key: str
    result: NotRequired[Any]
    settled_by: NotRequired[str | None]
    reference: NotRequired[str | None]


class EventOut(TypedDict):
    seq: int
    type: str
    at: datetime
    actor: str
    data: Any


class Me(TypedDict):
    name: str
    owner: str
    who_may_resume: list[str]
    quorum: int
    gated_effects: list[str]
    rules: list[str]
    # The gates and the rules' patterns together: an effect that matches none is not gated.
    gated_patterns: list[str]
    idle_timeout: int
    progress_timeout: int | None
    approval_ttl: int
    remind_after: int
    escalate_after: int | None


def of_runs(runs: Sequence[Run], large: Large = "include") -> list[RunOut]:
    found = results.of_effects(runs)
    return [
        RunOut(
            id=run.id,
            key=run.key,
            goal=run.goal,
            labels=dict(label.split(":", 1) for label in run.labels),
            status=Status(run.status),
            attempt=run.attempt,
            revision=run.revision,
            reason=Reason(run.reason) if run.reason else None,
            detail=run.detail,
            not_before=run.not_before,
            idle_timeout=run.idle_timeout,
            last_step=standing.last_step,
            next_step=standing.next_step,
            done=standing.done,
            effects=[of_effect(each, found.get(each.pk), large) for each in standing.effects],
            questions=standing.questions,
            not_carried_out=[effect.name for effect in standing.not_carried_out],
            who_may_resume=[person.username for person in standing.policy.people],
            review_url=run.review_url,
            saved_at=run.saved_at,
        )
        for run, standing in zip(runs, progress.of_runs(runs), strict=True)
    ]


def of_run(run: Run, large: Large = "include") -> RunOut:
    return of_runs([run], large)[0]


def of_start(run: Run, attempt: int, large: Large = "include") -> StartedRun:
    holds = run.status == Status.RUNNING and run.attempt == attempt
    return {**of_run(run, large), "lease": leases.issue(run.id, attempt), "holds": holds}


def of_claim(run: Run, attempt: int, large: Large) -> ClaimedRun:
    # Attempt 2 is the first resume.
    resumed = run.events.filter(type=EventType.RESUMED).order_by("seq")[attempt - 2]
    steps = results.of_steps(run)
    omitted = {step: seq for step, (seq, result) in steps.items() if _is_omitted(result, large)}
    return {
        **of_start(run, attempt, large),
        "state": raw(progress.state_of(run)),
        "note": progress.whole_note(progress.note_of(run)),
        "results": {step: result for step, (_, result) in steps.items() if step not in omitted},
        "omitted_results": omitted,
        "answers": exact_json.loads(Payload.objects.values_list("answers").get(run=run)[0]),
        "approved_by": resumed.details["approved_by"],
    }


def _is_omitted(result: results.Result, large: Large) -> bool:
    return large == "omit" and isinstance(result, exact_json.Later)


def of_effect(effect: Effect, result: results.Result, large: Large = "include") -> EffectOut:
    return EffectOut(
        name=effect.name,
        tool=effect.tool,
        step=effect.step,
        status=EffectStatus(effect.status),
        summary=effect.summary,
        args=raw(effect.args),
        editable=effect.editable,
        proposed_args=raw(effect.proposed_args),
        result=None if _is_omitted(result, large) else result,
        settled_by=effect.settled_by or None,
        reference=effect.reference or None,
        same_as=effect.same_as,
        known_to_model=effect.known_to_model,
        idempotency_key=effect.idempotency_key,
    )


def of_save(checkpoint: Checkpoint) -> Saved:
    return Saved(
        seq=checkpoint.seq,
        step=checkpoint.step,
        kind=cast(schemas.Kind, checkpoint.kind),
        note=progress.whole_note(checkpoint.note),
        saved_at=checkpoint.saved_at,
    )


def of_checkpoint(checkpoint: Checkpoint) -> CheckpointOut:
    return {
        **of_save(checkpoint),
        "attempt": checkpoint.attempt,
        "finished": checkpoint.finished,
        "markdown": decoded(bytes(checkpoint.markdown)) if checkpoint.markdown else None,
        "result": raw(checkpoint.result),
        "state": raw(checkpoint.whole_state),
    }


def of_event(event: Event) -> EventOut:
    data = exact_json.Raw(event.data)
    return EventOut(seq=event.seq, type=event.type, at=event.at, actor=event.actor, data=data)


def of_agent(agent: Agent) -> Me:
    its_policy = policy.of_agent(agent)
    return Me(
        name=agent.name,
        owner=agent.owner.username,
        who_may_resume=[person.username for person in its_policy.people],
        quorum=agent.quorum,
        gated_effects=agent.gates,
        rules=[str(each.rule) for each in its_policy.requirements],
        gated_patterns=[*agent.gates, *(each.rule.effect for each in its_policy.requirements)],
        idle_timeout=agent.idle_timeout,
        progress_timeout=agent.progress_timeout,
        approval_ttl=agent.approval_ttl,
        remind_after=agent.remind_after,
        escalate_after=agent.escalate_after,
    )


def answers(successes: dict[int, Any]) -> dict[Any, Any]:
    """A route's replies, for the OpenAPI page."""
    return {**successes, frozenset({400, 401, 404, 409, 413, 422, 429, 503}): Problem}
