"""The agent that a token belongs to."""

from django.http import HttpResponse
from ninja import Router

from checkpoints.api import documents
from checkpoints.api.base import AgentRequest
from checkpoints.api.documents import answers
from checkpoints.common.responses import reply

router = Router()


@router.get("/me", response=answers({200: documents.Me}))
def me(request: AgentRequest) -> HttpResponse:
    """The token's agent and its settings."""
    return reply(documents.of_agent(request.auth))
