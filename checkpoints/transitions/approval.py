"""Approving. Only the admin may import this module, and import-linter holds us to that."""

from checkpoints.common.errors import DecisionRefused
from checkpoints.common.text import listed, quoted
from checkpoints.models import Decision, Effect, EventType, Status
from checkpoints.rules import policy, quorum
from checkpoints.selectors.seen import Seen
from checkpoints.transitions import decisions, states
from checkpoints.transitions.change import Change
from checkpoints.transitions.decisions import Review


def approve(review: Review) -> quorum.Tally:
    """Record one person's approval. The run is approved once enough people agree."""
    with decisions.deciding(review, Decision.Kind.APPROVE) as (change, decision):
        run = change.run
        _require_complete(review, Seen.model_validate_json(decision.seen))
        before = quorum.tally(run, policy.of_run(run), change.now)
        _require_earlier_approvals_seen(review, decision, before)
        its_policy = policy.of_run(run, review.choices)
        if not its_policy.names(decision.person_id):
            raise DecisionRefused(
                "Nothing was recorded: with those values, no rule names you.", 403
            )

        own = before.of_person(decision.person_id)
        if not (own and quorum.agree(own, decision) and own.comment == decision.comment):
            decisions.record(change, decision)
        tally = quorum.tally(run, its_policy, change.now)
        if tally.is_met:
            _mark_approved(change, decision, tally)
        elif set(its_policy.people) - set(before.policy.people):
            why = f"{decision.name} edited a proposal, and it needs {tally.still_needed}."
            change.record(EventType.REMINDER, why=why)
        return tally


def _mark_approved(change: Change, decision: Decision, tally: quorum.Tally) -> None:
    decisions.settle(change, tally.approvals)
    states.move(change, Status.APPROVED, deadline=tally.expires_at)
    change.run.reviewed_revision, change.run.resume_from = decision.revision, decision.resume_from
    change.record(
        EventType.APPROVED,
        why=f"Approved by {listed([given.name for given in tally.approvals])}.",
        approved_by=[{"username": given.username, "at": given.at} for given in tally.approvals],
    )


def _require_complete(review: Review, seen: Seen) -> None:
    """The form checks each field. These are checked again, because the promises rest on them."""
    choices = review.choices
    in_doubt = [effect.name for effect in seen.effects if effect.status == Effect.Status.IN_DOUBT]
    repeats = [p.name for p in seen.proposals if p.may_repeat and p.name not in choices.denied]
    for what, names, given in (
        ("say whether this happened", in_doubt, review.verdicts),
        ("say whether this is a repeat", repeats, choices.repeats),
        ("answer", [question.id for question in seen.questions], choices.answers),
    ):
        if missing := [quoted(name) for name in names if name not in given]:
            raise DecisionRefused(f"Before you approve, {what}: {listed(missing)}.")
    editable = {proposal.name: proposal.editable for proposal in seen.proposals}
    for name, edits in choices.edits.items():
        if not set(edits) <= set(editable.get(name, [])):
            raise DecisionRefused(f"The agent does not let {quoted(name)} be edited in that way.")


def _require_earlier_approvals_seen(
    review: Review, decision: Decision, tally: quorum.Tally
) -> None:
    """Nobody starts the count again without having seen the approval that they differ from."""
    latest = tally.latest
    if latest is None or review.latest_approval in (None, latest.pk):
        return
    if latest.person_id != decision.person_id and not quorum.agree(latest, decision):
        raise DecisionRefused(
            f"Nothing was recorded: {latest.name} approved with other choices after you opened "
            "the run. Read theirs, and then decide.",
            409,
        )
