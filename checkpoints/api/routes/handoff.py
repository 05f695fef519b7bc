"""The route that briefs a fresh agent."""

from typing import Annotated
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import ConfigDict, Field

from checkpoints import schemas
from checkpoints.api.base import AgentRequest
from checkpoints.api.documents import answers
from checkpoints.api.reading import BlankIsAbsent, own_run, refuse_unknown
from checkpoints.common import clock
from checkpoints.common.errors import Refusal
from checkpoints.credentials import leases
from checkpoints.models import Checkpoint, Run
from checkpoints.notes.handoff import record, writer
from checkpoints.rules import progress
from checkpoints.transitions import calls
from checkpoints.transitions.calls import Call

router = Router()

_MARKDOWN = {"description": "OK", "content": {"text/markdown": {"schema": {"type": "string"}}}}
_SMALL = ("run", "seq", "kind", "saved_at")


class HandoffQuery(schemas.Input):
    model_config = ConfigDict(strict=False)

    format: writer.Format = "state"
    seq: Annotated[int | None, BlankIsAbsent] = Field(
        None, description="A checkpoint. Default: the one that the run would resume from."
    )


@router.get(
    "/runs/{run_id}/handoff", response=answers({}), openapi_extra={"responses": {200: _MARKDOWN}}
)
def handoff(request: AgentRequest, run_id: UUID, query: Query[HandoffQuery]) -> HttpResponse:
    """Markdown for a fresh agent to read. Reading it is not permission to resume."""
    refuse_unknown(request, query)
    run = own_run(request, run_id)
    point = _checkpoint(run, query.seq)
    noted = _holder_of_note(run, point.seq) if point else None
    lease = request.headers.get("Runhold-Lease", "").strip()
    holds = calls.holds(Call(request.auth, leases.attempt_proved_by(lease, run.id)), run)
    text = writer.write(
        progress.whole_note(noted.note if noted else None),
        query.format,
        kind=noted.kind if noted else None,
        ours=record.section(run, point, noted, clock.now(), for_holder=holds),
    )
    return HttpResponse(text, content_type="text/markdown; charset=utf-8")


def _checkpoint(run: Run, seq: int | None) -> Checkpoint | None:
    if seq is None:
        return progress.counting(run).only(*_SMALL).order_by("-seq").first()
    if not 1 <= seq <= run.last_seq:
        detail = f"`seq` names no checkpoint of this run, which has {run.last_seq:,}."
        raise Refusal("not_found", detail)
    return run.checkpoints.only(*_SMALL).get(seq=seq)


def _holder_of_note(run: Run, seq: int) -> Checkpoint | None:
    """The checkpoint whose note was in force at this one."""
    noted = progress.known_at(run, seq).filter(note__isnull=False)
    return noted.only(*_SMALL, "note").order_by("-seq").first()
