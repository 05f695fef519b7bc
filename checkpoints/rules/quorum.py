"""Which approvals count. Approving, claiming and the review page all ask here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from checkpoints.models import Decision, Run
from checkpoints.rules.policy import Policy


@dataclass(frozen=True)
class Tally:
    approvals: list[Decision]
    needed: int
    expires_at: datetime | None

    @property
    def is_met(self) -> bool:
        return len(self.approvals) >= self.needed

    def counts(self, person_id: int) -> bool:
        return any(approval.person_id == person_id for approval in self.approvals)


def tally(run: Run, policy: Policy, now: datetime) -> Tally:
    """The unexpired approvals of the run as it stands, by people whom the policy names now."""
    return tallies([run], [policy], now)[0]


def tallies(runs: Sequence[Run], policies: Sequence[Policy], now: datetime) -> list[Tally]:
    """As `tally`, for any number of runs in one query."""
    revisions = {run.id: run.reviewed_revision or run.revision for run in runs}
    approvals = Decision.objects.filter(
        run__in=list(revisions), kind=Decision.Kind.APPROVE, revision__in=set(revisions.values())
    )
    given = defaultdict(list)
    for approval in approvals:
        if approval.revision == revisions[approval.run_id]:
            given[approval.run_id].append(approval)
    return [
        _count(run, given[run.id], policy, now) for run, policy in zip(runs, policies, strict=True)
    ]


def _count(run: Run, given: list[Decision], policy: Policy, now: datetime) -> Tally:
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
