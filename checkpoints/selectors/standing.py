"""What became of each decision: it is live, or was used, or expired, or was revoked or voided."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from checkpoints.common.text import rfc3339
from checkpoints.models import Decision, Event, EventType, Run, Status
from checkpoints.rules import policy, quorum

Kind = Decision.Kind
_ENDINGS = [EventType.RESUMED, EventType.LAPSED, EventType.REJECTED]


class Standing(StrEnum):
    LIVE = "live"
    USED = "used"
    EXPIRED = "expired"
    REVOKED = "revoked"
    VOIDED = "voided"


def of_decisions(run: Run, decisions: Sequence[Decision], now: datetime) -> list[Standing]:
    """Worked out from history, so the decisions of release 0.1.0 have a standing too."""
    if not decisions:
        return []
    tally = quorum.tally(run, policy.of_run(run), now)
    events = list(run.events.filter(type__in=[EventType.APPROVED, *_ENDINGS]).order_by("seq"))

    def standing(decision: Decision) -> Standing:
        if decision.kind == Kind.REJECT:
            stands = run.status == Status.REJECTED and run.closed_at == decision.at
            return Standing.LIVE if stands else Standing.REVOKED
        if decision.kind != Kind.APPROVE:
            return Standing.USED
        if decision in tally.approvals:
            return Standing.LIVE
        return _by_its_quorum(decision, events) or _without_a_quorum(run, decision, now)

    return [standing(decision) for decision in decisions]


def _by_its_quorum(approval: Decision, events: list[Event]) -> Standing | None:
    """If the approval helped to approve the run: how that ended."""
    later = (event for event in events if event.details["revision"] > approval.revision)
    approved, ending = next(later, None), next(later, None)
    if approved is None or ending is None or approved.type != EventType.APPROVED:
        return None
    if approved.details["revision"] != approval.revision + 1:
        return None
    # Release 0.1.0 named the approvals that counted only when the run resumed.
    counted = approved.details.get("approved_by") or ending.details.get("approved_by")
    own = (approval.username, rfc3339(approval.at))
    if counted and own not in [(given["username"], given["at"]) for given in counted]:
        return None
    if ending.type == EventType.RESUMED:
        return Standing.USED
    return Standing(ending.details.get("cause", Standing.VOIDED))


def _without_a_quorum(run: Run, approval: Decision, now: datetime) -> Standing:
    expiry = quorum.expiry(run, approval)
    if expiry <= now:
        then = run.events.filter(at__lte=expiry).latest("seq").details
        # Becoming approved raises the revision, without changing what was reviewed.
        unchanged = (
            approval.revision + 1 if then["status"] == Status.APPROVED else approval.revision
        )
        if then["revision"] == unchanged:
            return Standing.EXPIRED
    if run.decisions.filter(kind=Kind.REVOKE, revision=approval.revision).exists():
        return Standing.REVOKED
    return Standing.VOIDED
