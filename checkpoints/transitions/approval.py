"""Approving. Only the admin may import this module, and import-linter holds us to that."""

from checkpoints.common.errors import DecisionRefused
from checkpoints.common.text import listed, quoted
from checkpoints.models import Decision, Effect, EventType, Run, Status
from checkpoints.rules import policy, progress, quorum
from checkpoints.transitions import decisions, states
from checkpoints.transitions.decisions import Review


def approve(review: Review) -> quorum.Tally:
    """Record one person's approval. The run is approved once enough people agree."""
    with decisions.deciding(review, Decision.Kind.APPROVE) as (change, decision):
        run, its_policy = change.run, policy.of_run(change.run)
        _require_verdicts(run, review)
        decision.resume_from = _earlier_checkpoint(run, review.resume_from)

        tally = quorum.tally(run, its_policy, change.now)
        own = (given for given in tally.approvals if given.person_id == decision.person_id)
        if not any(quorum.agree(given, decision) for given in own):
            decisions.record(change, decision)
            tally = quorum.tally(run, its_policy, change.now)

        if tally.is_met:
            decisions.settle(change, decision)
            states.move(change, Status.APPROVED, deadline=tally.expires_at)
            run.reviewed_revision, run.resume_from = decision.revision, decision.resume_from
            names = listed([given.name for given in tally.approvals])
            change.record(EventType.APPROVED, why=f"Approved by {names}.")
        return tally


def _require_verdicts(run: Run, review: Review) -> None:
    in_doubt = run.effects.filter(status=Effect.Status.IN_DOUBT).values_list("name", flat=True)
    if unsettled := [quoted(name) for name in in_doubt if name not in review.verdicts]:
        raise DecisionRefused(
            f"Before you approve, say whether this happened: {listed(unsettled)}."
        )


def _earlier_checkpoint(run: Run, seq: int | None) -> int | None:
    if seq is None or seq == run.last_seq:
        return None
    if not progress.can_go_back_to(run, seq):
        raise DecisionRefused(f"The run cannot resume from checkpoint {seq}. Choose another.")
    return seq
