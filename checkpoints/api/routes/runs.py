"""A run's life: start, heartbeat, stop, claim and complete, and reading it."""

from typing import Annotated
from uuid import UUID

from django.http import HttpResponseBase
from ninja import Query, Router
from pydantic import Field

from checkpoints import schemas
from checkpoints.api import documents
from checkpoints.api.base import AgentRequest
from checkpoints.api.documents import Page, answers
from checkpoints.api.reading import (
    BlankIsAbsent,
    HistoryQuery,
    Paging,
    history_page,
    own_run,
    refuse_unknown,
)
from checkpoints.api.writing import LEASED, OPEN, call_of, reply_to
from checkpoints.common import clock
from checkpoints.common.exact_json import raw
from checkpoints.common.responses import large_reply
from checkpoints.models import Payload, Status, find_by
from checkpoints.rules import claimable
from checkpoints.selectors import search
from checkpoints.transitions import claim as claiming
from checkpoints.transitions import work

router = Router()

NO_FIELDS = schemas.Nothing()
NO_RESULT = schemas.Complete()
BARE_HEARTBEAT = schemas.Heartbeat()


class RunsQuery(Paging):
    cursor: Annotated[UUID | None, BlankIsAbsent] = None
    status: Status | None = None
    key: schemas.Name | None = None
    claimable: bool = Field(False, description="Only runs that can be claimed now.")
    q: schemas.Text = Field("", description="Words, or parts of words, from anywhere in the run.")
    label: schemas.Items[schemas.Text] = Field([], description="NAME:VALUE. A run must have all.")
    large: documents.Large = "include"


@router.post("/runs", response=answers({201: documents.StartedRun}), openapi_extra=OPEN)
def start(request: AgentRequest, body: schemas.Start) -> HttpResponseBase:
    """Open a run as attempt 1. Keep the `lease`: every write to the run needs it."""
    receipt = work.start(call_of(request), body)
    return reply_to(receipt, documents.of_start(receipt.run, receipt.number), 201)


@router.get("/runs", response=answers({200: Page[documents.RunOut]}))
def list_runs(request: AgentRequest, query: Query[RunsQuery]) -> HttpResponseBase:
    """The agent's runs, newest first."""
    refuse_unknown(request, query)
    runs = search.matching(request.auth.runs.filter(is_trial=False), query.q)
    runs = search.labelled(runs, query.label)
    if query.status:
        runs = runs.filter(status=query.status)
    if query.key:
        run = find_by(request.auth.runs.all(), "key", query.key)
        runs = runs.filter(key=run.key if run else query.key)
    if query.claimable:
        runs = runs.filter(claimable.condition(clock.now()))
    if query.cursor:
        runs = runs.filter(id__lt=query.cursor)
    found = list(runs[: query.limit + 1])
    page = found[: query.limit]
    next_cursor = str(page[-1].id) if len(found) > len(page) else None
    return large_reply(Page(items=documents.of_runs(page, query.large), next_cursor=next_cursor))


@router.get("/runs/{run_id}", response=answers({200: documents.WholeRun}))
def get_run(
    request: AgentRequest, run_id: UUID, large: documents.Large = "include"
) -> HttpResponseBase:
    """One run, with the `result` that it completed with."""
    run = own_run(request, run_id)
    result = Payload.objects.values_list("result", flat=True).get(run=run)
    return large_reply({**documents.of_run(run, large), "result": raw(result)})


@router.post(
    "/runs/{run_id}/heartbeat", response=answers({200: documents.Alive}), openapi_extra=LEASED
)
def heartbeat(
    request: AgentRequest, run_id: UUID, body: schemas.Heartbeat = BARE_HEARTBEAT
) -> HttpResponseBase:
    """Say that the worker is alive. Every other write says so too."""
    receipt = work.heartbeat(call_of(request, run_id), run_id, body.next_within)
    return reply_to(
        receipt, documents.Alive(status=Status(receipt.run.status), deadline=receipt.run.deadline)
    )


@router.post("/runs/{run_id}/stop", response=answers({200: documents.RunOut}), openapi_extra=LEASED)
def stop(
    request: AgentRequest, run_id: UUID, body: schemas.Stop, large: documents.Large = "include"
) -> HttpResponseBase:
    """Stop the run and tell people. It goes on only after a person approves."""
    receipt = work.stop(call_of(request, run_id), run_id, body)
    return reply_to(receipt, documents.of_run(receipt.run, large))


@router.post(
    "/runs/{run_id}/complete", response=answers({200: documents.RunOut}), openapi_extra=LEASED
)
def complete(
    request: AgentRequest,
    run_id: UUID,
    body: schemas.Complete = NO_RESULT,
    large: documents.Large = "include",
) -> HttpResponseBase:
    """Close the run as done."""
    receipt = work.complete(call_of(request, run_id), run_id, body)
    return reply_to(receipt, documents.of_run(receipt.run, large))


@router.post(
    "/runs/{run_id}/claim", response=answers({200: documents.ClaimedRun}), openapi_extra=OPEN
)
def claim(
    request: AgentRequest,
    run_id: UUID,
    body: schemas.Nothing = NO_FIELDS,
    large: documents.Large = "include",
) -> HttpResponseBase:
    """Use an approval: take the next attempt, a new lease, and all that was saved."""
    receipt = claiming.claim(call_of(request), run_id)
    return reply_to(receipt, documents.of_claim(receipt.run, receipt.number, large))


@router.get("/runs/{run_id}/events", response=answers({200: Page[documents.EventOut]}))
def list_events(
    request: AgentRequest, run_id: UUID, query: Query[HistoryQuery]
) -> HttpResponseBase:
    """A run's history, oldest first."""
    refuse_unknown(request, query)
    return history_page(own_run(request, run_id).events.all(), query, documents.of_event)
