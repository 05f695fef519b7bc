"""The routes that only read."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from ninja import Query
from pydantic import BeforeValidator, ConfigDict, Field

from checkpoints import schemas
from checkpoints.api import documents
from checkpoints.api.base import AgentRequest, api
from checkpoints.api.documents import Page, answers
from checkpoints.common import clock, limits
from checkpoints.common.errors import Refusal
from checkpoints.common.exact_json import raw
from checkpoints.common.responses import reply
from checkpoints.common.text import quoted
from checkpoints.models import Checkpoint, Event, Payload, Run, Status, find_by
from checkpoints.selectors import search
from checkpoints.transitions.change import no_such_run

Row = TypeVar("Row", Checkpoint, Event)
# Two hundred checkpoints of 5 MiB would not fit in one reply, so a page may end early.
PAGE_BYTES = 16 * 1024 * 1024
BlankIsAbsent = BeforeValidator(lambda value: value or None)


class Paging(schemas.Input):
    model_config = ConfigDict(strict=False)

    limit: int = Field(50, ge=1, le=limits.PAGE)


class HistoryQuery(Paging):
    cursor: Annotated[Annotated[int, Field(ge=0, lt=2**31)] | None, BlankIsAbsent] = None


class RunsQuery(Paging):
    cursor: Annotated[UUID | None, BlankIsAbsent] = None
    status: Status | None = None
    key: schemas.Name | None = None
    claimable: bool = Field(False, description="Only runs that can be claimed now.")
    q: schemas.Text = Field("", description="Words in the key, the goal or the note.")


def refuse_unknown(request: AgentRequest, query: schemas.Input) -> None:
    """Ninja drops a query field that it does not know, and a mistyped filter would match all."""
    fields = type(query).model_fields
    if unknown := [name for name in request.GET if name not in fields]:
        detail = f"The query has the unknown field {quoted(unknown[0])}. Use: {', '.join(fields)}."
        raise Refusal("invalid", detail)


def own_run(request: AgentRequest, run_id: UUID) -> Run:
    try:
        return request.auth.runs.get(id=run_id)
    except Run.DoesNotExist:
        raise no_such_run(run_id) from None


@api.get("/runs", response=answers({200: Page[documents.RunOut]}))
def list_runs(request: AgentRequest, query: Query[RunsQuery]) -> HttpResponse:
    """The agent's runs, newest first."""
    refuse_unknown(request, query)
    runs = search.matching(request.auth.runs.all(), query.q)
    if query.status:
        runs = runs.filter(status=query.status)
    if query.key:
        run = find_by(request.auth.runs.all(), "key", query.key)
        runs = runs.filter(key=run.key if run else query.key)
    if query.claimable:
        now = clock.now()
        started = Q(not_before=None) | Q(not_before__lte=now)
        runs = runs.filter(started, status=Status.APPROVED, deadline__gt=now)
    if query.cursor:
        runs = runs.filter(id__lt=query.cursor)
    found = list(runs[: query.limit + 1])
    page = found[: query.limit]
    next_cursor = str(page[-1].id) if len(found) > len(page) else None
    return reply(Page(items=documents.of_runs(page), next_cursor=next_cursor))


@api.get("/runs/{run_id}", response=answers({200: documents.WholeRun}))
def get_run(request: AgentRequest, run_id: UUID) -> HttpResponse:
    """One run, with the `result` that it completed with."""
    run = own_run(request, run_id)
    result = Payload.objects.values_list("result", flat=True).get(run=run)
    return reply({**documents.of_run(run), "result": raw(result)})


@api.get("/runs/{run_id}/checkpoints", response=answers({200: Page[documents.CheckpointOut]}))
def list_checkpoints(
    request: AgentRequest, run_id: UUID, query: Query[HistoryQuery]
) -> HttpResponse:
    """A run's checkpoints with their state, oldest first."""
    refuse_unknown(request, query)
    return _history_page(own_run(request, run_id).checkpoints.all(), query, documents.of_checkpoint)


@api.get("/runs/{run_id}/events", response=answers({200: Page[documents.EventOut]}))
def list_events(request: AgentRequest, run_id: UUID, query: Query[HistoryQuery]) -> HttpResponse:
    """A run's history, oldest first."""
    refuse_unknown(request, query)
    return _history_page(own_run(request, run_id).events.all(), query, documents.of_event)


@api.get("/me", response=answers({200: documents.Me}))
def me(request: AgentRequest) -> HttpResponse:
    """The token's agent and its settings."""
    return reply(documents.of_agent(request.auth))


def _history_page(
    rows: QuerySet[Row], query: HistoryQuery, document: Callable[[Row], Any]
) -> HttpResponse:
    items: list[Any] = []
    size, next_cursor = 0, None
    later = rows.filter(seq__gt=query.cursor or 0).order_by("seq")[: query.limit + 1]
    for row in later.iterator(chunk_size=10):
        if len(items) == query.limit or size > PAGE_BYTES:
            next_cursor = str(items[-1]["seq"])
            break
        items.append(document(row))
        size += sum(len(value) for value in vars(row).values() if isinstance(value, str))
    return reply(Page(items=items, next_cursor=next_cursor))
