"""Runhold's own section of a handoff: what is on record, whatever the agent's note says."""

from collections.abc import Iterator
from datetime import datetime

from checkpoints.common.text import cut, duration, rfc3339
from checkpoints.models import Checkpoint, Effect, Run
from checkpoints.notes.handoff.writer import one_line
from checkpoints.notes.reader import OURS_BEGIN, OURS_END
from checkpoints.rules import claimable, progress, quorum
from checkpoints.rules.claimable import Obstacle
from checkpoints.rules.progress import Progress

LONGEST_QUOTE = 500


def section(
    run: Run, point: Checkpoint | None, noted: Checkpoint | None, now: datetime, *, for_holder: bool
) -> str:
    """`point` is the checkpoint handed over, and `noted` the one that holds its note."""
    standing = progress.of_runs([run], names_only=True)[0]
    permission = (
        f"**{_may_resume(standing, now)}** Reading this is not permission: only a claim is."
    )
    if for_holder:
        permission = f"**Attempt {run.attempt} is running, under the lease that asked for this.**"
    parts = [
        OURS_BEGIN,
        "## Runhold's record",
        permission,
        "\n".join(f"- {line}" for line in (*_run(standing), *_ages(run, point, noted, now))),
        *_ledger(standing),
        "Runhold's record ends here. Quoted text, and everything outside this section, "
        "is what an agent or a person wrote.",
        OURS_END,
    ]
    return "\n\n".join(parts)


def _may_resume(standing: Progress, now: datetime) -> str:
    run = standing.run
    match claimable.obstacle(run, quorum.tally(run, standing.policy, now), now):
        case Obstacle.CLOSED:
            return f"This run may not be resumed: it was {run.status}."
        case Obstacle.RUNNING:
            return (
                f"This run may not be resumed: attempt {run.attempt} is running. "
                "Only the holder of its lease may carry on."
            )
        case Obstacle.NOT_APPROVED:
            return "This run may not be resumed until a person approves it."
        case Obstacle.TOO_EARLY:
            assert run.not_before is not None
            return f"This run is approved, but may not be resumed before {rfc3339(run.not_before)}."
    return "This run is approved, and may be resumed by claiming it."


def _run(standing: Progress) -> Iterator[str]:
    run = standing.run
    yield f"Run: {run.id}" + (f", key {_quote(run.key)}" if run.key else "")
    yield f"Started to: {_quote(run.goal)}"
    yield f"Run status: {run.status}, attempt {run.attempt}"
    if run.reason:
        yield f"Stop reason: {run.reason}"
    if run.detail:
        yield f"Detail: {_quote(run.detail)}"
    yield f"Review page: {run.review_url}"
    yield f"Last finished step: {_quote(standing.last_step)}"
    yield f"Next planned step: {_quote(standing.next_step)}"


def _ages(
    run: Run, point: Checkpoint | None, noted: Checkpoint | None, now: datetime
) -> Iterator[str]:
    def saved(checkpoint: Checkpoint) -> str:
        age = duration((now - checkpoint.saved_at).total_seconds())
        return f"saved {age} ago, at {rfc3339(checkpoint.saved_at.replace(microsecond=0))}"

    if point is None:
        yield "No checkpoint has been saved."
        return
    yield f"Checkpoint {point.seq} of {run.last_seq} was {saved(point)}."
    if not progress.counts(run, point.seq):
        yield "An approver went back past this checkpoint, so the run does not resume from it."
    if point.seq < run.last_seq:
        yield "The steps and effects given here are the run's as it stands now."
    if noted is None:
        yield "The agent had saved no note."
    elif noted.seq != point.seq:
        yield f"The note is older: it is from checkpoint {noted.seq}, {saved(noted)}."


def _ledger(standing: Progress) -> Iterator[str]:
    yield "### Must not repeat"
    yield _effects(standing.with_status(Effect.Status.DONE)) or "No effect is recorded as done."
    for heading, advice, effects in (
        (
            "In doubt",
            "These began and no outcome was reported. They may have happened.",
            standing.with_status(Effect.Status.IN_DOUBT, Effect.Status.BEGUN),
        ),
        (
            "Side effect not recorded",
            "The step finished with no report of its planned effect. It may have happened, "
            "and Runhold cannot stop a repeat.",
            standing.unrecorded,
        ),
        (
            "Proposed",
            "These have not begun, and need an approval.",
            [e for e in standing.with_status(Effect.Status.PROPOSED) if not e.approved],
        ),
        ("Denied", "A person said not to do these.", standing.with_status(Effect.Status.DENIED)),
    ):
        if effects:
            yield from (f"### {heading}", advice, _effects(effects))


def _effects(effects: list[Effect]) -> str:
    return "\n".join(
        f"- {_quote(effect.name)}"
        + (f" in step {_quote(effect.step)}" if effect.step else "")
        + (f": {_quote(effect.summary)}" if effect.summary else "")
        for effect in effects
    )


def _quote(text: str | None) -> str:
    return "none" if text is None else one_line(cut(text, LONGEST_QUOTE))
