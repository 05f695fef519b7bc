"""Which approvals count. Approving, claiming, the queue and the review page all ask here."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from checkpoints.common import exact_json
from checkpoints.common.text import listed
from checkpoints.models import Decision, Run
from checkpoints.rules.choices import approvals_of
from checkpoints.rules.policy import Policy


@dataclass(frozen=True)
class Tally:
    approvals: list[Decision]
    policy: Policy
    expires_at: datetime | None

    @property
    def latest(self) -> Decision | None:
        return max(self.approvals, key=lambda approval: approval.pk, default=None)

    @property
    def missing_by_group(self) -> dict[str, int]:
        missing: dict[str, int] = {}
        for requirement in self.policy.requirements:
            given = sum(requirement.names(approval.person_id) for approval in self.approvals)
            group, short = requirement.rule.group.name, requirement.rule.quorum - given
            if short > missing.get(group, 0):
                missing[group] = short
        return missing

    @property
    def needed(self) -> int:
        """The fewest approvals that could be enough, with those that were given."""
        more = max(self.missing_by_group.values(), default=0)
        return max(self.policy.quorum, len(self.approvals) + more)

    @property
    def is_met(self) -> bool:
        return len(self.approvals) >= self.needed

    @property
    def still_needed(self) -> str:
        """As in "1 more from Finance"."""
        groups = [f"{count} more from {group}" for group, count in self.missing_by_group.items()]
        return listed(groups) or f"{self.needed - len(self.approvals)} more"

    def of_person(self, person_id: int) -> Decision | None:
        return next((given for given in self.approvals if given.person_id == person_id), None)


def tally(run: Run, policy: Policy, now: datetime) -> Tally:
    """The unexpired approvals of the run as it stands, by people whom the policy names now."""
    return tallies([run], [policy], now)[0]


def tallies(runs: Sequence[Run], policies: Sequence[Policy], now: datetime) -> list[Tally]:
    """As `tally`, for any number of runs in one query."""
    given = approvals_of(runs)
    return [
        _count(run, given[run.id], policy, now) for run, policy in zip(runs, policies, strict=True)
    ]


def _count(run: Run, given: list[Decision], policy: Policy, now: datetime) -> Tally:
    by_person = {
        approval.person_id: approval
        for approval in _agreeing(given)
        if policy.names(approval.person_id) and now < expiry(run, approval)
    }
    approvals = list(by_person.values())
    expires_at = min((expiry(run, approval) for approval in approvals), default=None)
    return Tally(approvals, policy, expires_at)


def _agreeing(approvals: list[Decision]) -> list[Decision]:
    """The latest approvals that agree. One with any other input starts the count again."""
    streak: list[Decision] = []
    for approval in approvals:
        if streak and not agree(streak[-1], approval):
            streak = []
        streak.append(approval)
    return streak


def agree(first: Decision, second: Decision) -> bool:
    if (first.verdicts, first.resume_from) != (second.verdicts, second.resume_from):
        return False
    return exact_json.same(first.choices or None, second.choices or None)


def expiry(run: Run, approval: Decision) -> datetime:
    start = max(approval.at, run.not_before or approval.at)
    return start + timedelta(seconds=run.agent.approval_ttl)
