"""The arrows of the state diagram. Their callers have checked that the move is allowed."""

from datetime import datetime, timedelta

from checkpoints.models import Effect, EventType, Status
from checkpoints.rules import policy, quorum
from checkpoints.transitions.change import Change


def move(change: Change, status: Status, deadline: datetime | None = None) -> None:
    """Set the status, and the clocks that go with it."""
    run, agent = change.run, change.run.agent

    def after(seconds: int | None) -> datetime | None:
        # Nobody is chased about a run that cannot resume yet.
        start = max(change.now, run.not_before or change.now)
        return start + timedelta(seconds=seconds) if seconds else None

    run.status = status
    run.deadline = deadline
    run.closed_at = change.now if run.is_closed else None
    run.reminders, run.snoozed_until = 0, None
    run.remind_at = run.escalate_at = None
    if status == Status.STOPPED:
        run.remind_at, run.escalate_at = after(agent.remind_after), after(agent.escalate_after)
    if status == Status.APPROVED:
        # Early enough that someone can still start the agent.
        run.remind_at = after(min(agent.remind_after, agent.approval_ttl // 2))
    else:
        run.resume_from = None
    change.revise()


def hold(change: Change, reason: str, detail: str, not_before: datetime | None = None) -> None:
    """running → stopped. Nobody knows what became of the effects that were open."""
    run = change.run
    open_effects = change.open_effects()
    for effect in open_effects:
        effect.status = Effect.Status.IN_DOUBT
    run.reason, run.detail, run.not_before = reason, detail, not_before
    run.stopped_at = change.now
    move(change, Status.STOPPED)
    change.record(EventType.STOPPED, open_effects)


def lapse(change: Change, cause: str, why: str) -> None:
    """approved → stopped. The cause is `expired`, `revoked` or `voided`."""
    move(change, Status.STOPPED)
    change.record(EventType.LAPSED, cause=cause, why=why)


def lapse_if_unsound(change: Change, tally: quorum.Tally | None = None) -> None:
    """Take an approval back if it has expired, or no longer satisfies the policy."""
    run = change.run
    if run.status != Status.APPROVED:
        return
    tally = tally or quorum.tally(run, policy.of_run(run), change.now)
    if run.deadline and run.deadline <= change.now:
        lapse(change, "expired", "No worker claimed the approval in time.")
    elif not tally.is_met:
        lapse(change, "voided", "The approval no longer satisfies the policy.")
    elif run.deadline and tally.expires_at:
        run.deadline = min(run.deadline, tally.expires_at)
