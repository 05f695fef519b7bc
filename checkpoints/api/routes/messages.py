"""The hook's flat messages, for tools that sign in with the API token."""

from typing import Any

from django.http import HttpResponse
from ninja import Router

from checkpoints.api.base import AgentRequest
from checkpoints.hook import door

router = Router()

_FLAT = {"content": {"application/json": {"schema": {"type": "object"}}}}


@router.post(
    "/messages",
    response={frozenset({200, 400, 401, 404, 409, 413, 422, 429, 503}): dict[str, Any]},
    openapi_extra={"requestBody": _FLAT},
)
def send_message(request: AgentRequest) -> HttpResponse:
    """Take the same flat fields as the agent's hook URL, and give the same flat reply."""
    return door.receive(request.auth, request)
