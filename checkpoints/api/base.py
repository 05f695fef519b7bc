"""What every route shares: the token and the JSON reader."""

from typing import Any

from django.http import HttpRequest
from ninja.parser import Parser
from ninja.security import HttpBearer

from checkpoints.common import exact_json
from checkpoints.common.errors import Refusal
from checkpoints.credentials import tokens
from checkpoints.models import Agent, Token


class AgentRequest(HttpRequest):
    auth: Agent


def bearer(request: HttpRequest) -> str:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal("unauthorized", "Send the header `Authorization: Bearer <token>`.")
    return str(secret.strip())


class AgentToken(HttpBearer):
    def __call__(self, request: HttpRequest) -> Agent:
        return self.authenticate(request, bearer(request))

    def authenticate(self, request: HttpRequest, token: str) -> Agent:
        if agent := tokens.agent_of(token, Token.Kind.API):
            return agent
        raise Refusal(
            "unauthorized",
            "This is not a live API token. The agent's owner can issue one in the admin.",
        )


def is_markdown(request: HttpRequest) -> bool:
    labelled = request.content_type in ("text/markdown", "text/x-markdown")
    return labelled and request.path_info.endswith("/checkpoints")


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        if is_markdown(request):
            return {}
        # Whatever the Content-Type says: curl calls JSON a form unless it is told otherwise.
        return exact_json.loads(request.body) if request.body.strip() else {}
