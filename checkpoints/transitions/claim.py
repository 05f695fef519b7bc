"""The agent comes back for its approval. This is the only way from approved to running."""

from uuid import UUID

from django.db.models import Q

from checkpoints.common.errors import Refusal
from checkpoints.common.text import rfc3339
from checkpoints.models import Effect, EventType, Run, Status
from checkpoints.rules import claimable, policy, progress, quorum
from checkpoints.rules.choices import Choices
from checkpoints.rules.claimable import Obstacle
from checkpoints.transitions import calls, clock_steps, questions, states
from checkpoints.transitions.calls import Call, Receipt
from checkpoints.transitions.change import RUNHOLD, Change, changing


def claim(call: Call, run_id: UUID, *, is_trial: bool = False) -> Receipt:
    def act(change: Change) -> int:
        if change.run.is_trial != is_trial:
            raise Refusal("not_found", "This is a trial run, which no agent can claim.")
        return _resume(change)

    try:
        return calls.perform(call, run_id, act)
    except Refusal as refusal:
        if refusal.code == "approval_required" and refusal.extra["run_status"] == Status.APPROVED:
            # The refusal rolled back, but people must hear that their approval is no good.
            with changing(run_id, RUNHOLD) as change:
                states.lapse_if_unsound(change)
            refusal.extra["run_status"] = change.run.status
        raise


def _resume(change: Change) -> int:
    run = change.run
    tally = _require_approval(change)
    _apply_approval(change, Choices.of(tally.latest))
    if run.resume_from is not None:
        _go_back(run, run.resume_from)
    states.move(change, Status.RUNNING)
    run.attempt += 1
    run.reason, run.detail, run.not_before = None, "", None
    run.hear(change.now)
    run.progressed_at = change.now
    approved_by = [
        {"username": given.username, "name": given.name, "comment": given.comment, "at": given.at}
        for given in tally.approvals
    ]
    change.record(EventType.RESUMED, approved_by=approved_by, set_aside=run.set_aside)
    return run.attempt


def _apply_approval(change: Change, choices: Choices) -> None:
    """Write in what was approved. Until now it could lapse, which had to leave no trace."""
    run = change.run
    covered = Q(status=Effect.Status.PROPOSED) | Q(other_args__isnull=False)
    effects = list(run.effects.filter(covered | Q(name__in=choices.known_to_model)))
    for effect in effects:
        choices.apply(effect)
        if effect.other_args is not None:
            effect.takes_any_args, effect.other_summary, effect.other_args = True, "", None
    if effects:
        allowed = [effect.name for effect in effects if effect.status == Effect.Status.PROPOSED]
        change.record("effect.decided", effects, allowed=allowed, denied=choices.denied)
    if choices.answers:
        questions.answer(change, choices.answers)


def _require_approval(change: Change) -> quorum.Tally:
    run = change.run
    tally = quorum.tally(run, policy.of_run(run), change.now)
    match claimable.obstacle(run, tally, change.now):
        case Obstacle.CLOSED:
            raise calls.closed(run)
        case Obstacle.RUNNING:
            detail = f"Attempt {run.attempt} holds the run, so there is nothing to claim."
            raise calls.refusal("not_stopped", detail, run)
        case Obstacle.NOT_APPROVED:
            detail = f"A person must approve the run first, at {run.review_url}"
            raise calls.refusal("approval_required", detail, run)
        case Obstacle.TOO_EARLY:
            assert run.not_before is not None
            detail = f"The run is approved. Claim it at {rfc3339(run.not_before)} or later."
            raise calls.refusal("not_before", detail, run, not_before=run.not_before)
    clock_steps.require_steady_clock()
    return tally


def _go_back(run: Run, seq: int) -> None:
    """Set the later checkpoints aside. The ledger is never rolled back."""
    run.note_seq, run.state_seq = progress.holders(progress.counting(run))
    run.set_aside = [*run.set_aside, [seq + 1, run.last_seq]]
