"""A lease proves one attempt at one run. It is derived, so the database holds no copy."""

import hmac
import re
from uuid import UUID

from checkpoints.common import keys

NO_ATTEMPT = 0
_LEASE = re.compile(r"rhl_([0-9]{1,9})_[0-9a-f]{40}")


def issue(run_id: UUID, attempt: int) -> str:
    return _lease(keys.current(), run_id, attempt)


def attempt_proved_by(lease: str, run_id: UUID) -> int:
    """The attempt that this lease was issued for, or NO_ATTEMPT."""
    if match := _LEASE.fullmatch(lease):
        attempt = int(match[1])
        if any(hmac.compare_digest(lease, _lease(key, run_id, attempt)) for key in keys.known()):
            return attempt
    return NO_ATTEMPT


def permit(run_id: UUID, attempt: int) -> str:
    """For the hook's `finish`: a lease that also says which run it is for."""
    return f"{run_id.hex}.{issue(run_id, attempt).removeprefix('rhl_')}"


def proved_by_permit(permit: str) -> tuple[UUID, int] | None:
    if not re.match(r"[0-9a-f]{32}\.", permit):
        return None
    run_id = UUID(permit[:32])
    attempt = attempt_proved_by(f"rhl_{permit[33:]}", run_id)
    return (run_id, attempt) if attempt != NO_ATTEMPT else None


def _lease(secret: str, run_id: UUID, attempt: int) -> str:
    return f"rhl_{attempt}_{keys.sign(secret, 'lease', run_id, attempt)[:40]}"
