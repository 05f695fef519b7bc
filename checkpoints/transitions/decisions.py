"""What people decide, short of approving: reject, revoke, stop, reopen and reschedule."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.contrib.auth.models import User

from checkpoints.common import exact_json, keys
from checkpoints.common.errors import DecisionRefused
from checkpoints.common.text import listed, quoted
from checkpoints.models import Decision, Effect, EventType, Reason, Run, Status
from checkpoints.models.history import DECISION_MADE
from checkpoints.rules import policy, progress, quorum
from checkpoints.rules.choices import Choices
from checkpoints.selectors.seen import Seen, stop_detail
from checkpoints.transitions import restore, states
from checkpoints.transitions.change import Change, changing

Kind = Decision.Kind

ALLOWED: dict[str, list[Kind]] = {
    Status.RUNNING: [Kind.STOP],
    Status.STOPPED: [Kind.APPROVE, Kind.REVOKE, Kind.REJECT, Kind.RESCHEDULE],
    Status.APPROVED: [Kind.REVOKE, Kind.REJECT, Kind.RESCHEDULE],
    Status.REJECTED: [Kind.REOPEN],
    Status.COMPLETED: [],
}


@dataclass(frozen=True)
class Review:
    """A person's submission, bound to the revision that they were shown."""

    person: User
    run_id: UUID
    revision: int
    comment: str = ""
    verdicts: dict[str, str] = field(default_factory=dict)
    resume_from: int | None = None
    choices: Choices = field(default_factory=Choices)
    # The id of the latest approval that the page showed, or 0 for none. None: nobody knows.
    latest_approval: int | None = None
    form_digest: str = ""


class AlreadyDecided(DecisionRefused):
    """This very form was sent before, and its decision was recorded then."""

    def __init__(self, decision: Decision) -> None:
        super().__init__("That was recorded already.", 200)
        self.decision = decision


def open_to(person: User, run: Run, tally: quorum.Tally) -> list[Kind]:
    """The decisions that this person can make on the run as it stands."""
    return [kind for kind in _allowed(run, tally) if _may(person, kind, tally.policy)]


def reject(review: Review) -> None:
    with deciding(review, Kind.REJECT) as (change, decision):
        record(change, decision)
        # One person's verdicts stand only where one person's word is enough.
        if change.run.agent.quorum == 1:
            settle(change, [decision])
        change.run.detail = review.comment
        states.move(change, Status.REJECTED)
        change.record(EventType.REJECTED, why=f"Rejected by {decision.name}.")


def revoke(review: Review) -> None:
    with deciding(review, Kind.REVOKE) as (change, decision):
        record(change, decision)
        states.lapse(change, "revoked", f"{decision.name} revoked the approval.")


def stop(review: Review) -> None:
    with deciding(review, Kind.STOP) as (change, decision):
        record(change, decision)
        states.hold(change, Reason.MANUAL, review.comment or f"Stopped by {decision.name}.")


def reopen(review: Review) -> None:
    with deciding(review, Kind.REOPEN) as (change, decision):
        run = change.run
        record(change, decision)
        run.detail = stop_detail(run)
        restore.doubt_if_restored_since_closing(change)
        states.move(change, Status.STOPPED)
        change.record(EventType.STOPPED, why=f"Reopened by {decision.name}.")


def reschedule(review: Review, not_before: datetime | None) -> None:
    """Correct or remove the not-before time. The run then needs an approval of that new time."""
    with deciding(review, Kind.RESCHEDULE) as (change, decision):
        run = change.run
        record(change, decision)
        change.record("run.rescheduled", name=decision.name, was=run.not_before, to=not_before)
        run.not_before = not_before
        if run.status == Status.APPROVED:
            states.lapse(change, "voided", f"{decision.name} changed the not-before time.")
        else:
            states.move(change, Status.STOPPED)


@contextmanager
def deciding(review: Review, kind: Kind) -> Iterator[tuple[Change, Decision]]:
    """Lock the run, and check that this person may decide this about what they saw."""
    person = review.person
    with changing(review.run_id, f"person:{person.username}") as change:
        run = change.run
        _require_open(review, kind, run, quorum.tally(run, policy.of_run(run), change.now))
        decision = Decision(
            run=run,
            kind=kind,
            at=change.now,
            person_id=person.pk,
            username=person.username,
            name=policy.name_of(person),
            revision=review.revision,
            verdicts=exact_json.dumps(review.verdicts, sort_keys=True),
            comment=review.comment,
            choices=review.choices.stored(),
            form_digest=review.form_digest,
        )
        if kind == Kind.APPROVE:
            decision.resume_from = _earlier_checkpoint(run, review.resume_from)
        if review.revision == run.revision:
            seen = _as_shown(run, review.resume_from)
            _require_open_to_verdict(review.verdicts, seen)
            decision.seen, decision.seen_digest = seen.stored(), _seen_digest(run)
        yield change, decision


def record(change: Change, decision: Decision) -> None:
    decision.save()
    change.record(
        DECISION_MADE,
        decision=decision.kind,
        name=decision.name,
        comment=decision.comment,
        verdicts=decision.verdicts_by_effect,
        resume_from=decision.resume_from,
        choices=exact_json.Raw(decision.choices or "{}"),
        digest=decision.digest(),
    )


def settle(change: Change, agreeing: list[Decision]) -> None:
    """Write the verdicts of decisions that agree into the ledger."""
    verdicts, references = agreeing[-1].verdicts_by_effect, Choices.of(agreeing[-1]).references
    if not verdicts:
        return
    names = ", ".join(decision.name for decision in agreeing)
    effects = list(change.run.effects.filter(name__in=list(verdicts)))
    for effect in effects:
        effect.verdict = verdicts[effect.name]
        if effect.verdict == Effect.Verdict.HAPPENED:
            effect.status = Effect.Status.DONE
            effect.settled_by, effect.reference = names, references.get(effect.name, "")
        elif effect.status == Effect.Status.IN_DOUBT:
            effect.status = effect.status_in_backup or Effect.Status.FAILED
        effect.status_in_backup = None
    change.record("effect.settled", effects, verdicts=verdicts, references=references, by=names)


def _allowed(run: Run, tally: quorum.Tally) -> list[Kind]:
    has_approval = run.status == Status.APPROVED or tally.approvals
    return [kind for kind in ALLOWED[run.status] if has_approval or kind != Kind.REVOKE]


def _may(person: User, kind: Kind, its_policy: policy.Policy) -> bool:
    administrator = person.is_active and person.is_superuser
    return its_policy.names(person.pk) or (administrator and kind != Kind.APPROVE)


def _require_open(review: Review, kind: Kind, run: Run, tally: quorum.Tally) -> None:
    # Stopping grants nothing, and a busy run's revision moves faster than a person can.
    is_stale = review.revision != run.revision and kind != Kind.STOP
    is_allowed = kind in _allowed(run, tally)
    if is_stale or not is_allowed:
        _refuse_a_second_press(review, kind, run)
    if not _may(review.person, kind, tally.policy):
        people = listed([policy.label(named) for named in tally.policy.people]) or "nobody"
        raise DecisionRefused(f"You may not {kind} this run. Its policy names {people}.", 403)
    if not is_allowed:
        raise DecisionRefused(f"Nothing was recorded: the run is now {run.status}.", 409)
    if is_stale:
        raise DecisionRefused(
            "Nothing was recorded: the run changed after you opened it. "
            "Read it again as it is now, and then decide.",
            409,
        )


def _refuse_a_second_press(review: Review, kind: Kind, run: Run) -> None:
    theirs = run.decisions.filter(person_id=review.person.pk, kind=kind, revision=review.revision)
    earlier = theirs.last()
    if earlier is None:
        return
    if review.form_digest and earlier.form_digest == review.form_digest:
        raise AlreadyDecided(earlier)
    raise DecisionRefused(
        "You had decided on that page already, so what you entered this time was not recorded. "
        f"The run is now {run.status}, and your earlier decision is listed below.",
        409,
    )


def _earlier_checkpoint(run: Run, seq: int | None) -> int | None:
    if seq is None or seq == run.last_seq:
        return None
    if not progress.can_go_back_to(run, seq):
        raise DecisionRefused(f"The run cannot resume from checkpoint {seq}. Choose another.")
    return seq


def _as_shown(run: Run, resume_from: int | None) -> Seen:
    shown = copy(run)
    if resume_from and progress.can_go_back_to(run, resume_from):
        shown.resume_from = resume_from
    return Seen.of(shown)


def _require_open_to_verdict(verdicts: dict[str, str], seen: Seen) -> None:
    names = {effect.name for effect in seen.open_to_verdict}
    for name, verdict in verdicts.items():
        if name not in names or verdict not in Effect.Verdict.values:
            raise DecisionRefused(f"{quoted(name)} does not take the verdict {quoted(verdict)}.")


def _seen_digest(run: Run) -> str:
    """Covers the latest checkpoint and the ledger whole, where `Seen` cuts long values short."""
    latest = run.checkpoints.filter(seq=run.last_seq).first()
    stop = (run.status, run.reason, run.detail, run.not_before)
    ledger = (effect.digest() for effect in run.effects.iterator(chunk_size=2))
    return keys.digest(run.id, run.revision, run.goal, *stop, latest and latest.digest(), *ledger)
