"""What people decide, short of approving: reject, revoke, stop, reopen and reschedule."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.contrib.auth.models import User

from checkpoints.common import exact_json, keys
from checkpoints.common.errors import DecisionRefused
from checkpoints.common.text import listed, quoted
from checkpoints.models import Decision, Effect, EventType, Reason, Run, Status
from checkpoints.rules import policy
from checkpoints.transitions import restore, states
from checkpoints.transitions.change import Change, changing

Kind = Decision.Kind

ALLOWED: dict[str, list[Kind]] = {
    Status.RUNNING: [Kind.STOP],
    Status.STOPPED: [Kind.APPROVE, Kind.REJECT, Kind.RESCHEDULE],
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


def open_to(person: User, run: Run, its_policy: policy.Policy) -> list[Kind]:
    """The decisions that this person can make on the run as it stands."""
    return [kind for kind in ALLOWED[run.status] if _may(person, kind, its_policy)]


def reject(review: Review) -> None:
    with deciding(review, Kind.REJECT) as (change, decision):
        record(change, decision)
        # One person's verdicts stand only where one person's word is enough.
        if change.run.agent.quorum == 1:
            settle(change, decision)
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
        # The rejection's comment took the place of the stop's detail.
        stopped = run.events.filter(type=EventType.STOPPED).latest("seq")
        run.detail = stopped.details["facts"]["detail"]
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
        run, its_policy = change.run, policy.of_run(change.run)
        if not _may(person, kind, its_policy):
            people = listed([policy.label(named) for named in its_policy.people]) or "nobody"
            raise DecisionRefused(f"You may not {kind} this run. Its policy names {people}.", 403)
        if kind not in ALLOWED[run.status]:
            raise DecisionRefused(f"Nothing was recorded: the run is now {run.status}.", 409)
        # Stopping grants nothing, and a busy run's revision moves faster than a person can.
        if review.revision != run.revision and kind != Kind.STOP:
            raise DecisionRefused(
                "Nothing was recorded: the run changed after you opened it. "
                "Read it again as it is now, and then decide.",
                409,
            )
        effects = list(run.effects.all())
        _require_open_questions(review.verdicts, effects)
        yield (
            change,
            Decision(
                run=run,
                kind=kind,
                at=change.now,
                person_id=person.pk,
                username=person.username,
                name=policy.name_of(person),
                revision=review.revision,
                seen_digest=_seen_digest(run, effects) if review.revision == run.revision else "",
                verdicts=exact_json.dumps(review.verdicts, sort_keys=True),
                resume_from=review.resume_from,
                comment=review.comment,
            ),
        )


def record(change: Change, decision: Decision) -> None:
    decision.save()
    change.record(
        "decision.made",
        decision=decision.kind,
        name=decision.name,
        comment=decision.comment,
        verdicts=decision.verdicts_by_effect,
        resume_from=decision.resume_from,
        digest=decision.digest(),
    )


def settle(change: Change, decision: Decision) -> None:
    """Write a decision's verdicts into the ledger."""
    if verdicts := decision.verdicts_by_effect:
        effects = [effect for effect in change.run.effects.all() if effect.name in verdicts]
        for effect in effects:
            effect.verdict = verdicts[effect.name]
            if effect.verdict == Effect.Verdict.HAPPENED:
                effect.status = Effect.Status.DONE
            elif effect.status == Effect.Status.IN_DOUBT:
                effect.status = effect.status_in_backup or Effect.Status.FAILED
            effect.status_in_backup = None
        change.record("effect.settled", effects, verdicts=verdicts)


def _may(person: User, kind: Kind, its_policy: policy.Policy) -> bool:
    administrator = person.is_active and person.is_superuser
    return its_policy.names(person.pk) or (administrator and kind != Kind.APPROVE)


def _require_open_questions(verdicts: dict[str, str], effects: list[Effect]) -> None:
    open_to_verdict = {
        effect.name
        for effect in effects
        if effect.status == Effect.Status.IN_DOUBT or effect.is_correctable
    }
    for name, verdict in verdicts.items():
        if name not in open_to_verdict or verdict not in Effect.Verdict.values:
            raise DecisionRefused(f"{quoted(name)} does not take the verdict {quoted(verdict)}.")


def _seen_digest(run: Run, effects: list[Effect]) -> str:
    """A digest of what the review page showed at this revision."""
    latest = run.checkpoints.filter(seq=run.last_seq).first()
    stop = (run.status, run.reason, run.detail, run.not_before)
    ledger = (effect.digest() for effect in effects)
    return keys.digest(run.id, run.revision, run.goal, *stop, latest and latest.digest(), *ledger)
