"""The ledger: asking before an effect, and reporting after it."""

from uuid import UUID

from django.http import HttpResponseBase
from ninja import Router

from checkpoints import schemas
from checkpoints.api import documents
from checkpoints.api.base import AgentRequest
from checkpoints.api.documents import answers
from checkpoints.api.writing import LEASED, call_of, reply_to
from checkpoints.common.exact_json import raw
from checkpoints.common.responses import reply
from checkpoints.models import Effect
from checkpoints.transitions import ledger

router = Router()


@router.post(
    "/runs/{run_id}/effects/begin",
    response=answers({200: documents.Cleared, 201: documents.Cleared}),
    openapi_extra=LEASED,
)
def begin_effect(request: AgentRequest, run_id: UUID, body: schemas.Begin) -> HttpResponseBase:
    """Ask before acting. Act only on `proceed: true`, and pass `idempotency_key` on."""
    clearance = ledger.begin(call_of(request, run_id), run_id, body)
    if clearance.refusal:
        raise clearance.refusal
    effect = clearance.effect
    document = documents.Cleared(proceed=clearance.proceed, idempotency_key=effect.idempotency_key)
    if clearance.proceed:
        return reply(document, 201)
    document["result"] = raw(effect.result)
    if effect.verdict == Effect.Verdict.HAPPENED:
        document["settled_by"] = effect.settled_by or "a person"
        document["reference"] = effect.reference or None
    return reply(document)


@router.post(
    "/runs/{run_id}/effects/finish",
    response=answers({200: documents.EffectOut}),
    openapi_extra=LEASED,
)
def finish_effect(request: AgentRequest, run_id: UUID, body: schemas.Finish) -> HttpResponseBase:
    """Report an outcome. Any lease that the run ever issued may report `done`, at any time."""
    receipt = ledger.finish(call_of(request, run_id), run_id, body)
    effect = ledger.line(receipt.run, body.name)
    return reply_to(receipt, documents.of_effect(effect, raw(effect.result)))
