"""The routes that change a run."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse

from checkpoints import schemas
from checkpoints.api import documents, markdown
from checkpoints.api.base import AgentRequest, api, is_markdown
from checkpoints.api.documents import answers
from checkpoints.common import keys
from checkpoints.common.errors import Refusal
from checkpoints.common.exact_json import raw
from checkpoints.common.responses import reply
from checkpoints.credentials import leases
from checkpoints.transitions import claim as claiming
from checkpoints.transitions import ledger, work
from checkpoints.transitions.calls import Call, Receipt

LONGEST_KEY = 255
NO_FIELDS = schemas.Nothing()
NO_RESULT = schemas.Complete()
BARE_CHECKPOINT = schemas.Save()
BARE_HEARTBEAT = schemas.Heartbeat()


def _header(name: str, description: str, *, required: bool) -> dict[str, Any]:
    where = {"in": "header", "schema": {"type": "string"}}
    return {"name": name, "description": description, "required": required, **where}


_KEY = _header("Idempotency-Key", "Random for each call; the same on a retry.", required=False)
_LEASE = _header("Runhold-Lease", "From the start or the latest claim.", required=True)
OPEN = {"parameters": [_KEY]}
LEASED = {"parameters": [_LEASE, _KEY]}


def _call(request: AgentRequest, leased_run: UUID | None = None) -> Call:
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


def _reply(receipt: Receipt, document: object, status: int = 200) -> HttpResponse:
    response = reply(document, status)
    if receipt.repeated:
        response["Idempotent-Replayed"] = "true"
    return response


@api.post("/runs", response=answers({201: documents.StartedRun}), openapi_extra=OPEN)
def start(request: AgentRequest, body: schemas.Start) -> HttpResponse:
    """Open a run as attempt 1. Keep the `lease`: every write to the run needs it."""
    receipt = work.start(_call(request), body)
    return _reply(receipt, documents.of_start(receipt.run, receipt.number), 201)


@api.post(
    "/runs/{run_id}/checkpoints",
    response=answers({201: documents.Saved}),
    openapi_extra=markdown.SPEC | {"parameters": [_LEASE, _KEY, *markdown.SPEC["parameters"]]},
)
def save_checkpoint(
    request: AgentRequest, run_id: UUID, body: schemas.Save = BARE_CHECKPOINT
) -> HttpResponse:
    """Save a point to resume from. A `quick` note updates the last; any other replaces it."""
    original = None
    if is_markdown(request):
        body, original = markdown.as_checkpoint(request), request.body
    elif request.META.get("QUERY_STRING"):
        raise Refusal(
            "invalid", "The query is for text/markdown. With JSON, use the body's fields."
        )
    receipt, checkpoint = work.save_checkpoint(_call(request, run_id), run_id, body, original)
    return _reply(receipt, documents.of_save(checkpoint), 201)


@api.post(
    "/runs/{run_id}/heartbeat", response=answers({200: documents.Alive}), openapi_extra=LEASED
)
def heartbeat(
    request: AgentRequest, run_id: UUID, body: schemas.Heartbeat = BARE_HEARTBEAT
) -> HttpResponse:
    """Say that the worker is alive. Every other write says so too."""
    receipt = work.heartbeat(_call(request, run_id), run_id, body.next_within)
    return _reply(
        receipt, documents.Alive(status=receipt.run.status, deadline=receipt.run.deadline)
    )


@api.post(
    "/runs/{run_id}/effects/begin",
    response=answers({200: documents.Cleared, 201: documents.Cleared}),
    openapi_extra=LEASED,
)
def begin_effect(request: AgentRequest, run_id: UUID, body: schemas.Begin) -> HttpResponse:
    """Ask before acting. Act only on `proceed: true`, and pass `idempotency_key` on."""
    clearance = ledger.begin(_call(request, run_id), run_id, body)
    if clearance.refusal:
        raise clearance.refusal
    effect = clearance.effect
    document = documents.Cleared(proceed=clearance.proceed, idempotency_key=effect.idempotency_key)
    if clearance.proceed:
        return reply(document, 201)
    return reply(document | {"result": raw(effect.result)})


@api.post(
    "/runs/{run_id}/effects/finish",
    response=answers({200: documents.EffectOut}),
    openapi_extra=LEASED,
)
def finish_effect(request: AgentRequest, run_id: UUID, body: schemas.Finish) -> HttpResponse:
    """Report an outcome. Any lease that the run ever issued may report `done`, at any time."""
    receipt = ledger.finish(_call(request, run_id), run_id, body)
    return _reply(receipt, documents.of_effect(ledger.line(receipt.run, body.name)))


@api.post("/runs/{run_id}/stop", response=answers({200: documents.RunOut}), openapi_extra=LEASED)
def stop(request: AgentRequest, run_id: UUID, body: schemas.Stop) -> HttpResponse:
    """Stop the run and tell people. It goes on only after a person approves."""
    receipt = work.stop(_call(request, run_id), run_id, body)
    return _reply(receipt, documents.of_run(receipt.run))


@api.post(
    "/runs/{run_id}/complete", response=answers({200: documents.RunOut}), openapi_extra=LEASED
)
def complete(
    request: AgentRequest, run_id: UUID, body: schemas.Complete = NO_RESULT
) -> HttpResponse:
    """Close the run as done."""
    receipt = work.complete(_call(request, run_id), run_id, body)
    return _reply(receipt, documents.of_run(receipt.run))


@api.post("/runs/{run_id}/claim", response=answers({200: documents.ClaimedRun}), openapi_extra=OPEN)
def claim(request: AgentRequest, run_id: UUID, body: schemas.Nothing = NO_FIELDS) -> HttpResponse:
    """Use an approval: take the next attempt, a new lease, and all that was saved."""
    receipt = claiming.claim(_call(request), run_id)
    return _reply(receipt, documents.of_claim(receipt.run, receipt.number))
