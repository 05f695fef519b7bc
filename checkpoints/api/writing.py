"""What the routes that write share: the lease, and the key that makes a retry safe."""

from typing import Any
from uuid import UUID

from django.http import HttpResponseBase

from checkpoints.api.base import AgentRequest
from checkpoints.common import keys
from checkpoints.common.errors import Refusal
from checkpoints.common.responses import large_reply
from checkpoints.credentials import leases
from checkpoints.transitions.calls import Call, Receipt

LONGEST_KEY = 255


def _header(name: str, description: str, *, required: bool) -> dict[str, Any]:
    where = {"in": "header", "schema": {"type": "string"}}
    return {"name": name, "description": description, "required": required, **where}


KEY = _header("Idempotency-Key", "Random for each call; the same on a retry.", required=False)
LEASE = _header("Runhold-Lease", "From the start or the latest claim.", required=True)
OPEN = {"parameters": [KEY]}
LEASED = {"parameters": [LEASE, KEY]}


def call_of(request: AgentRequest, leased_run: UUID | None = None) -> Call:
    attempt = leases.NO_ATTEMPT
    if leased_run:
        lease = request.META.get("HTTP_RUNHOLD_LEASE", "").strip()
        attempt = leases.attempt_proved_by(lease, leased_run)
    # The standard quotes the key and Stripe does not. Both spellings are one key.
    key = request.META.get("HTTP_IDEMPOTENCY_KEY", "").strip().strip('"')
    if not key:
        return Call(request.auth, attempt)
    if len(key) > LONGEST_KEY:
        raise Refusal("invalid", f"`Idempotency-Key` takes {LONGEST_KEY} characters at most.")
    fingerprint = keys.digest(
        request.path_info, request.META.get("QUERY_STRING"), attempt, request.body
    )
    return Call(request.auth, attempt, keys.digest("api", request.auth.pk, key), fingerprint)


def reply_to(receipt: Receipt, document: object, status: int = 200) -> HttpResponseBase:
    response = large_reply(document, status)
    if receipt.repeated:
        response["Idempotent-Replayed"] = "true"
    return response
