"""What an alert may say about a run.

The facts are stored in the event, because the run may have moved on by the time that the alert
is sent. They never include state, results, arguments, a lease or a token.
"""

from collections.abc import Sequence
from typing import NotRequired, TypedDict
from uuid import UUID

from django.db.models import F

from checkpoints.common.text import rfc3339
from checkpoints.models import Checkpoint, Effect, Run
from checkpoints.rules import policy, progress

SAMPLE = 100


class Sample(TypedDict):
    """The first items of a list that may hold thousands."""

    items: list[str]
    total: int


class Facts(TypedDict):
    key: str | None
    agent: str
    goal: str
    status: str
    reason: str | None
    detail: str
    not_before: str | None
    saved_at: str | None
    last_step: str | None
    next_step: str | None
    note_now: str
    note_next: str
    must_not_repeat: Sample
    in_doubt: Sample
    proposed: Sample
    who_may_resume: Sample
    quorum: int
    # Events of release 0.1.0 lack these.
    rules: NotRequired[list[str]]
    questions: NotRequired[Sample]


def of_runs(runs: Sequence[Run]) -> dict[UUID, Facts]:
    with_note = [run.id for run in runs if run.note_seq]
    current = Checkpoint.objects.filter(run__in=with_note, seq=F("run__note_seq"))
    notes = dict(current.values_list("run", "note"))
    standings = progress.of_runs(runs, names_only=True)
    return {each.run.id: _facts(each, notes.get(each.run.id)) for each in standings}


def _facts(standing: progress.Progress, stored_note: str | None) -> Facts:
    run, note = standing.run, progress.whole_note(stored_note)

    def effects(status: str) -> Sample:
        return _sample([effect.name for effect in standing.with_status(status)])

    return Facts(
        key=run.key,
        agent=run.agent.name,
        goal=run.goal,
        status=run.status,
        reason=run.reason,
        detail=run.detail,
        not_before=rfc3339(run.not_before) if run.not_before else None,
        saved_at=rfc3339(run.saved_at) if run.saved_at else None,
        last_step=standing.last_step,
        next_step=standing.next_step,
        note_now=note["now"][:2000],
        note_next="; ".join(note["next"][:3])[:2000],
        must_not_repeat=effects(Effect.Status.DONE),
        in_doubt=effects(Effect.Status.IN_DOUBT),
        proposed=effects(Effect.Status.PROPOSED),
        who_may_resume=_sample([policy.label(person) for person in standing.policy.people]),
        quorum=standing.policy.quorum,
        rules=[str(requirement.rule) for requirement in standing.policy.requirements],
        questions=_sample([question["text"][:500] for question in standing.questions]),
    )


def _sample(items: list[str]) -> Sample:
    return Sample(items=items[:SAMPLE], total=len(items))
