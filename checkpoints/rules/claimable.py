"""Whether a run can be claimed. The claim, the list of runs and the handoff all ask here."""

from datetime import datetime
from enum import Enum, auto

from django.db.models import Q

from checkpoints.models import Run, Status
from checkpoints.rules.quorum import Tally


class Obstacle(Enum):
    CLOSED = auto()
    RUNNING = auto()
    NOT_APPROVED = auto()
    TOO_EARLY = auto()


def obstacle(run: Run, tally: Tally, now: datetime) -> Obstacle | None:
    """What stands in the way of a claim. The approvals are counted: a status proves nothing."""
    if run.is_closed:
        return Obstacle.CLOSED
    if run.status == Status.RUNNING:
        return Obstacle.RUNNING
    has_expired = run.deadline is None or run.deadline <= now
    if run.status != Status.APPROVED or has_expired or not tally.is_met:
        return Obstacle.NOT_APPROVED
    if run.not_before and now < run.not_before:
        return Obstacle.TOO_EARLY
    return None


def condition(now: datetime) -> Q:
    """The same rule in SQL. It need not count: a change that voids an approval stops the run."""
    may_start = Q(not_before=None) | Q(not_before__lte=now)
    return may_start & Q(status=Status.APPROVED, deadline__gt=now)
