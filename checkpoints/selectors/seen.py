"""What the review page shows of a run. The page is drawn from this, and a decision keeps it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from django.db.models import QuerySet
from django.db.models.functions import Substr
from pydantic import BaseModel, ConfigDict

from checkpoints.models import Decision, Effect, EventType, Run, Status
from checkpoints.rules import policy, progress
from checkpoints.rules.progress import Progress
from checkpoints.schemas import Question

# Characters of a result or a state that are read from the database, to be shown.
LONGEST_READ = 100_000
MOST_DONE = 50
MOST_CONFLICTS = 10
STEPS_BEFORE, STEPS_AFTER = 8, 12


class SeenEffect(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    pk: int
    name: str
    status: Effect.Status
    idempotency_key: str
    step: str | None = None
    summary: str = ""
    begun_at: datetime | None = None
    args: str | None = None
    proposed_args: str | None = None
    other_summary: str = ""
    other_args: str | None = None
    result_start: str | None = None
    editable: list[str] = []
    may_repeat: list[str] = []
    same_as: str | None = None
    verdict: str | None = None
    settled_by: str = ""
    reference: str = ""
    status_in_backup: str | None = None
    is_proposal: bool = False
    is_correctable: bool = False
    was_not_carried_out: bool = False


class SeenStep(BaseModel):
    id: str
    finished: bool
    # The first few planned effects, each with its status.
    effects: list[tuple[str, Effect.Status]] = []


class Seen(BaseModel):
    """Stored decisions hold this as JSON, so a field may be added but never changed."""

    status: Status
    attempt: int
    reason: str | None
    detail: str
    stopped_at: datetime | None
    not_before: datetime | None
    conflicts: list[str]

    effects: list[SeenEffect]
    done_not_shown: int
    # Planned effects of finished steps, each with its step.
    unrecorded: dict[str, str | None]
    questions: list[Question]

    steps: list[SeenStep]
    earlier_steps: int
    later_steps: int
    next_step: str | None
    checkpoint: int | None
    checkpoint_saved_at: datetime | None
    note_seq: int | None
    state_seq: int | None

    people: list[str]
    quorum: int
    rules: list[str]
    approval_ttl: int

    @classmethod
    def of(cls, run: Run) -> Self:
        [standing] = progress.of_runs([run], names_only=True)
        ids = _step_ids(standing)
        here = ids.index(standing.next_step) if standing.next_step else len(ids)
        start, end = max(here - STEPS_BEFORE, 0), here + STEPS_AFTER
        newest = progress.counting(run).order_by("-seq").values_list("seq", "saved_at").first()
        checkpoint, saved_at = newest or (None, None)
        note_seq, state_seq = run.note_seq, run.state_seq
        if run.resume_from:
            note_seq, state_seq = progress.holders(progress.counting(run))
        conflicts = run.events.filter(type=EventType.CONFLICT).order_by("-seq")[:MOST_CONFLICTS]
        left_out = _done_to_leave_out(standing.effects)
        listed = run.effects.exclude(status=Effect.Status.PLANNED).exclude(pk__in=left_out)
        return cls(
            status=Status(run.status),
            attempt=run.attempt,
            reason=run.reason,
            detail=stop_detail(run),
            stopped_at=run.stopped_at,
            not_before=run.not_before,
            conflicts=[event.details["why"] for event in conflicts],
            effects=as_seen(listed),
            done_not_shown=len(left_out),
            unrecorded={effect.name: effect.step for effect in standing.unrecorded},
            questions=[Question(**question) for question in standing.questions],
            steps=[_step(id, standing) for id in ids[start:end]],
            earlier_steps=start,
            later_steps=max(len(ids) - end, 0),
            next_step=standing.next_step,
            checkpoint=checkpoint,
            checkpoint_saved_at=saved_at,
            note_seq=note_seq,
            state_seq=state_seq,
            people=[policy.label(person) for person in standing.policy.people],
            quorum=standing.policy.quorum,
            rules=[str(requirement.rule) for requirement in standing.policy.requirements],
            approval_ttl=run.agent.approval_ttl,
        )

    @classmethod
    def kept_by(cls, decision: Decision) -> Self | None:
        """None for a decision of release 0.1.0, and for a stop of a run that had moved on."""
        return cls.model_validate_json(decision.seen) if decision.seen else None

    @property
    def is_held(self) -> bool:
        return self.status in (Status.STOPPED, Status.APPROVED)

    def stored(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    @property
    def proposals(self) -> list[SeenEffect]:
        return [effect for effect in self.effects if effect.is_proposal]

    @property
    def open_to_verdict(self) -> list[SeenEffect]:
        return [e for e in self.effects if e.status == Effect.Status.IN_DOUBT or e.is_correctable]


def as_seen(effects: QuerySet[Effect]) -> list[SeenEffect]:
    read = effects.defer("result").annotate(result_start=start_of("result"))
    return [SeenEffect.model_validate(effect) for effect in read]


def start_of(column: str) -> Substr:
    """Lets the database do the cutting, so that megabytes are not fetched to be dropped."""
    return Substr(column, 1, LONGEST_READ + 1)


def stop_detail(run: Run) -> str:
    """A rejection's comment takes the place of the detail, but the stop's event still has it."""
    if run.status != Status.REJECTED:
        return run.detail
    stopped = run.events.filter(type=EventType.STOPPED).latest("seq")
    return str(stopped.details["facts"]["detail"])


def _done_to_leave_out(effects: Sequence[Effect]) -> list[int]:
    """All but the latest, and those that a person must compare with something."""
    done = [effect for effect in effects if effect.status == Effect.Status.DONE]
    if len(done) <= MOST_DONE:
        return []
    compared = {name for effect in effects for name in effect.may_repeat}
    asked_again = Effect.objects.filter(run=done[0].run_id, other_args__isnull=False)
    compared.update(asked_again.values_list("name", flat=True))
    return [effect.pk for effect in done[:-MOST_DONE] if effect.name not in compared]


def _step_ids(standing: Progress) -> list[str]:
    planned = set(standing.plan)
    return [*(step for step in standing.done if step not in planned), *standing.plan]


def _step(id: str, standing: Progress) -> SeenStep:
    effects = [effect for effect in standing.effects if effect.step == id][:5]
    statuses = [(effect.name, Effect.Status(effect.status)) for effect in effects]
    return SeenStep(id=id, finished=id in standing.done, effects=statuses)
