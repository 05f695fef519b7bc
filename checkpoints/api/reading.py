"""What the routes that read share: queries, scope and paging."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from pydantic import BeforeValidator, ConfigDict, Field

from checkpoints import schemas
from checkpoints.api.base import AgentRequest
from checkpoints.api.documents import Page
from checkpoints.common import limits
from checkpoints.common.errors import Refusal
from checkpoints.common.responses import reply
from checkpoints.common.text import quoted
from checkpoints.models import Checkpoint, Event, Run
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


def refuse_unknown(request: AgentRequest, query: schemas.Input) -> None:
    """Ninja drops a query field that it does not know, and a mistyped filter would match all."""
    fields = type(query).model_fields
    if unknown := [name for name in request.GET if name not in fields]:
        detail = f"The query has the unknown field {quoted(unknown[0])}. Use: {', '.join(fields)}."
        raise Refusal("invalid", detail)


def own_run(request: AgentRequest, run_id: UUID) -> Run:
    try:
        return request.auth.runs.get(id=run_id, is_trial=False)
    except Run.DoesNotExist:
        raise no_such_run(run_id) from None


def history_page(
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
        # A state that is stored whole is there twice, as one object, and counts once.
        texts = {id(value): value for value in vars(row).values() if isinstance(value, str)}
        size += sum(map(len, texts.values()))
    return reply(Page(items=items, next_cursor=next_cursor))
