"""Saving a run's checkpoints, and reading them back."""

from uuid import UUID

from django.http import HttpResponseBase
from ninja import Query, Router

from checkpoints import schemas
from checkpoints.api import documents, markdown
from checkpoints.api.base import AgentRequest, is_markdown
from checkpoints.api.documents import Page, answers
from checkpoints.api.reading import HistoryQuery, history_page, own_run, refuse_unknown
from checkpoints.api.writing import KEY, LEASE, LEASED, call_of, reply_to
from checkpoints.common.errors import Refusal
from checkpoints.common.exact_json import raw
from checkpoints.common.responses import reply
from checkpoints.transitions import saving

router = Router()

BARE_CHECKPOINT = schemas.Save()


@router.post(
    "/runs/{run_id}/checkpoints",
    response=answers({201: documents.Saved}),
    openapi_extra=markdown.SPEC | {"parameters": [LEASE, KEY, *markdown.SPEC["parameters"]]},
)
def save_checkpoint(
    request: AgentRequest, run_id: UUID, body: schemas.Save = BARE_CHECKPOINT
) -> HttpResponseBase:
    """Save a point to resume from. A `quick` note updates the last; any other replaces it."""
    original = None
    if is_markdown(request):
        body, original = markdown.as_checkpoint(request), request.body
    elif request.META.get("QUERY_STRING"):
        raise Refusal(
            "invalid", "The query is for text/markdown. With JSON, use the body's fields."
        )
    receipt, checkpoint = saving.save_checkpoint(call_of(request, run_id), run_id, body, original)
    return reply_to(receipt, documents.of_save(checkpoint), 201)


@router.get("/runs/{run_id}/checkpoints", response=answers({200: Page[documents.CheckpointOut]}))
def list_checkpoints(
    request: AgentRequest, run_id: UUID, query: Query[HistoryQuery]
) -> HttpResponseBase:
    """A run's checkpoints with their state, oldest first."""
    refuse_unknown(request, query)
    return history_page(own_run(request, run_id).checkpoints.all(), query, documents.of_checkpoint)


@router.post(
    "/runs/{run_id}/checkpoints/batch",
    response=answers({201: documents.SavedBatch}),
    openapi_extra=LEASED,
)
def save_checkpoints(request: AgentRequest, run_id: UUID, body: schemas.Batch) -> HttpResponseBase:
    """Save several checkpoints in order: all of them, or none."""
    receipt, saved = saving.save_checkpoints(call_of(request, run_id), run_id, body.items)
    return reply_to(receipt, {"items": [documents.of_save(each) for each in saved]}, 201)


@router.get(
    "/runs/{run_id}/checkpoints/{int:seq}/result", response=answers({200: documents.StepResult})
)
def get_result(request: AgentRequest, run_id: UUID, seq: int) -> HttpResponseBase:
    """One checkpoint's result, for a claim that left it out."""
    run = own_run(request, run_id)
    if not 1 <= seq <= run.last_seq:
        raise Refusal("not_found", f"The run has no such checkpoint. It has {run.last_seq:,}.")
    return reply({"result": raw(run.checkpoints.values_list("result", flat=True).get(seq=seq))})
