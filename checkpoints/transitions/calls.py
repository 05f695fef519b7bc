"""An agent's request to change a run: its scope, its lease, and what a repeat of it gets."""

from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from django.db import IntegrityError

from checkpoints.common.errors import Refusal
from checkpoints.credentials.leases import NO_ATTEMPT
from checkpoints.models import Agent, IdempotencyRecord, Run, Status
from checkpoints.transitions.change import Change, changing


@dataclass(frozen=True)
class Call:
    agent: Agent
    # The attempt that the caller has proved to be its own.
    attempt: int = NO_ATTEMPT
    # Digests of the caller's Idempotency-Key, and of the request that came with it.
    key: str | None = None
    fingerprint: str = ""

    @property
    def actor(self) -> str:
        return f"agent:{self.agent.name}"


@dataclass(frozen=True)
class Receipt:
    """A call's outcome. `number` is what it made: an attempt, a checkpoint's seq, a begin."""

    run: Run
    number: int
    repeated: bool = False


def perform(call: Call, run_id: UUID, act: Callable[[Change], int]) -> Receipt:
    """Do `act` under the run's lock, unless this very call has succeeded before."""

    def first_time() -> Receipt:
        with changing(run_id, call.actor, call.agent) as change:
            receipt = Receipt(change.run, act(change))
            change.rows += _records(call, receipt)
            return receipt

    return once(call, first_time)


def once(call: Call, first_time: Callable[[], Receipt]) -> Receipt:
    """Try first and look back on failure, which keeps a query off the common path.

    A repeat is either refused by the run or collides with its own record. Both roll back.
    """
    try:
        return first_time()
    except (Refusal, IntegrityError):
        records = IdempotencyRecord.objects.select_related("run__agent")
        record = records.filter(key=call.key).first() if call.key else None
        if record is None:
            raise
    if record.fingerprint != call.fingerprint:
        raise Refusal(
            "idempotency_mismatch",
            "This Idempotency-Key was used with another route, lease or body. "
            "Make a new random key for each call, and reuse it only to retry that call.",
        )
    return Receipt(record.run, record.number, repeated=True)


def remember(call: Call, receipt: Receipt) -> Receipt:
    IdempotencyRecord.objects.bulk_create(_records(call, receipt))
    return receipt


def _records(call: Call, receipt: Receipt) -> list[IdempotencyRecord]:
    if call.key is None:
        return []
    outcome = {"run_id": receipt.run.id, "number": receipt.number}
    return [IdempotencyRecord(key=call.key, fingerprint=call.fingerprint, **outcome)]


def holds(call: Call, run: Run) -> bool:
    return run.status == Status.RUNNING and call.attempt == run.attempt


def require_hold(call: Call, change: Change) -> None:
    """Refuse all but the worker that holds the run, and note that it is alive."""
    if not holds(call, change.run):
        raise why_not_held(call, change.run)
    change.run.hear(change.now)


def why_not_held(call: Call, run: Run) -> Refusal:
    if run.is_closed:
        return closed(run)
    if call.attempt != run.attempt:
        detail = (
            f"The run is in attempt {run.attempt}, and this caller does not hold it. "
            "Stop working on it; an effect that you finished can still be reported."
        )
        return refusal("lease_lost", detail, run)
    detail = f"The run was stopped ({run.reason}). Claim it once a person has approved."
    return refusal("run_stopped", detail, run)


def closed(run: Run) -> Refusal:
    return refusal("run_closed", f"The run is {run.status}. New work needs a new run.", run)


def refusal(code: str, detail: str, run: Run, **extra: object) -> Refusal:
    about = {"run_id": run.id, "run_status": run.status, "review_url": run.review_url}
    return Refusal(code, detail, **about, **extra)
