"""Which approvals count. Approving, claiming and the review page all ask here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from checkpoints.models import Decision, Run, Status
from checkpoints.rules.policy import Policy


@dataclass(frozen=True)
class Tally:
    approvals: list[Decision]
    needed: int
    expires_at: datetime | None

    @property
    def is_met(self) -> bool:
        return len(self.approvals) >= self.needed


def tally(run: Run, policy: Policy, now: datetime) -> Tally:
    """The unexpired approvals of this revision, by people whom the policy names now."""
    # Becoming approved raised the revision once. Any later change raises it again.
    revision = run.revision - 1 if run.status == Status.APPROVED else run.revision
    given = run.decisions.filter(kind=Decision.Kind.APPROVE, revision=revision)
    by_person = {
        approval.person_id: approval
        for approval in _agreeing(given)
        if policy.names(approval.person_id) and now < _expiry(run, approval)
    }
    approvals = list(by_person.values())
    expires_at = min((_expiry(run, approval) for approval in approvals), default=None)
    return Tally(approvals, policy.quorum, expires_at)


def _agreeing(approvals: Iterable[Decision]) -> list[Decision]:
    """The latest approvals that agree. Other verdicts or another checkpoint restart the count."""
    streak: list[Decision] = []
    for approval in approvals:
        if streak and not agree(streak[-1], approval):
            streak = []
        streak.append(approval)
    return streak


def agree(first: Decision, second: Decision) -> bool:
    return (first.verdicts, first.resume_from) == (second.verdicts, second.resume_from)


def _expiry(run: Run, approval: Decision) -> datetime:
    start = max(approval.at, run.not_before or approval.at)
    return start + timedelta(seconds=run.agent.approval_ttl)
