"""What the API answers. These types are also the source of the OpenAPI page."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Generic, NotRequired, TypeVar
from uuid import UUID

# Pydantic needs this TypedDict before Python 3.12.
from typing_extensions import TypedDict

from checkpoints.common import exact_json
from checkpoints.common.exact_json import raw
from checkpoints.common.text import decoded
from checkpoints.credentials import leases
from checkpoints.models import Agent, Checkpoint, Effect, Event, EventType, Run, Status
from checkpoints.rules import policy, progress

Item = TypeVar("Item")


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str
    run_id: NotRequired[UUID]
    run_status: NotRequired[str]
    review_url: NotRequired[str]


class EffectOut(TypedDict):
    name: str
    step: str | None
    status: str
    summary: str
    args: Any
    result: Any
    idempotency_key: str


class RunOut(TypedDict):
    id: UUID
    key: str | None
    goal: str
    status: str
    attempt: int
    revision: int
    reason: str | None
    detail: str
    not_before: datetime | None
    idle_timeout: int
    last_step: str | None
    next_step: str | None
    done: list[str]
    effects: list[EffectOut]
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
    approved_by: list[Approver]


class Saved(TypedDict):
    seq: int
    step: str | None
    kind: str
    note: dict[str, Any]
    saved_at: datetime


class CheckpointOut(Saved):
    attempt: int
    finished: bool
    markdown: str | None
    result: Any
    state: Any


class Alive(TypedDict):
    status: str
    deadline: datetime | None


class Cleared(TypedDict):
    proceed: bool
    idempotency_key: str
    result: NotRequired[Any]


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
    idle_timeout: int
    progress_timeout: int | None
    approval_ttl: int
    remind_after: int
    escalate_after: int | None


def of_runs(runs: Sequence[Run]) -> list[RunOut]:
    return [
        RunOut(
            id=run.id,
            key=run.key,
            goal=run.goal,
            status=run.status,
            attempt=run.attempt,
            revision=run.revision,
            reason=run.reason,
            detail=run.detail,
            not_before=run.not_before,
            idle_timeout=run.idle_timeout,
            last_step=standing.last_step,
            next_step=standing.next_step,
            done=standing.done,
            effects=[of_effect(effect) for effect in standing.effects],
            who_may_resume=[person.username for person in standing.policy.people],
            review_url=run.review_url,
            saved_at=run.saved_at,
        )
        for run, standing in zip(runs, progress.of_runs(runs), strict=True)
    ]


def of_run(run: Run) -> RunOut:
    return of_runs([run])[0]


def of_start(run: Run, attempt: int) -> StartedRun:
    holds = run.status == Status.RUNNING and run.attempt == attempt
    return {**of_run(run), "lease": leases.issue(run.id, attempt), "holds": holds}


def of_claim(run: Run, attempt: int) -> ClaimedRun:
    # Attempt 2 is the first resume.
    resumed = run.events.filter(type=EventType.RESUMED).order_by("seq")[attempt - 2]
    return {
        **of_start(run, attempt),
        "state": raw(progress.state_of(run)),
        "note": progress.whole_note(progress.note_of(run)),
        "results": {step: raw(result) for step, result in progress.results_of(run).items()},
        "approved_by": resumed.details["approved_by"],
    }


def of_effect(effect: Effect) -> EffectOut:
    return EffectOut(
        name=effect.name,
        step=effect.step,
        status=effect.status,
        summary=effect.summary,
        args=raw(effect.args),
        result=raw(effect.result),
        idempotency_key=effect.idempotency_key,
    )


def of_save(checkpoint: Checkpoint) -> Saved:
    return Saved(
        seq=checkpoint.seq,
        step=checkpoint.step,
        kind=checkpoint.kind,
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
        "state": raw(checkpoint.state),
    }


def of_event(event: Event) -> EventOut:
    data = exact_json.Raw(event.data)
    return EventOut(seq=event.seq, type=event.type, at=event.at, actor=event.actor, data=data)


def of_agent(agent: Agent) -> Me:
    return Me(
        name=agent.name,
        owner=agent.owner.username,
        who_may_resume=[person.username for person in policy.of_agent(agent).people],
        quorum=agent.quorum,
        gated_effects=agent.gates,
        idle_timeout=agent.idle_timeout,
        progress_timeout=agent.progress_timeout,
        approval_ttl=agent.approval_ttl,
        remind_after=agent.remind_after,
        escalate_after=agent.escalate_after,
    )


def answers(successes: dict[int, Any]) -> dict[Any, Any]:
    """A route's replies, for the OpenAPI page."""
    return {**successes, frozenset({400, 401, 404, 409, 413, 422, 429, 503}): Problem}
