"""Chasing people about a run that waits. None of this raises the revision."""

from datetime import timedelta
from uuid import UUID

from django.contrib.auth.models import User

from checkpoints.common.errors import DecisionRefused
from checkpoints.common.text import duration
from checkpoints.models import EventType, Status
from checkpoints.rules import policy
from checkpoints.transitions.change import Change, changing

# Each alert can cost a task in Zapier, and a small plan has 750 a month.
MOST_REMINDERS = 5


def remind(change: Change) -> None:
    run = change.run
    run.remind_at = run.snoozed_until = None
    if run.status == Status.APPROVED:
        left = duration(((run.deadline or change.now) - change.now).total_seconds())
        why = f"No worker has claimed the approval, which expires in {left}. Is the agent running?"
        change.record(EventType.UNCLAIMED, why=why)
        return
    run.reminders += 1
    if run.reminders < MOST_REMINDERS:
        run.remind_at = change.now + timedelta(seconds=run.agent.remind_after * 2**run.reminders)
    why = f"{_waited(change)} This is reminder {run.reminders} of {MOST_REMINDERS}."
    change.record(EventType.REMINDER, why=why)


def escalate(change: Change) -> None:
    change.run.escalate_at = None
    why = f"{_waited(change)} Escalation gives nobody a right to approve."
    change.record(EventType.ESCALATED, why=why)


def snooze(person: User, run_id: UUID, length: timedelta) -> None:
    """Put the next reminder off. Escalation is someone else's safeguard, and keeps its time."""
    with changing(run_id, f"person:{person.username}") as change:
        run = change.run
        if not (person.is_superuser or policy.of_run(run).names(person.pk)):
            raise DecisionRefused("Only someone who may decide on the run can snooze it.", 403)
        if run.status != Status.STOPPED:
            raise DecisionRefused(f"There is nothing to snooze: the run is {run.status}.", 409)
        run.snoozed_until = change.now + length
        if run.remind_at:
            run.remind_at = max(run.remind_at, run.snoozed_until)
        change.record("run.snoozed", name=policy.name_of(person), until=run.snoozed_until)


def _waited(change: Change) -> str:
    since = change.run.stopped_at or change.now
    return f"The run stopped {duration((change.now - since).total_seconds())} ago."
