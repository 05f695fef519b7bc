"""What every route shares: the token, the JSON reader and the error format."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from ninja.security import HttpBearer

from checkpoints import schemas
from checkpoints.common import exact_json
from checkpoints.common.errors import CODES, Refusal
from checkpoints.common.responses import problem
from checkpoints.credentials import tokens
from checkpoints.models import Agent, Token

DESCRIPTION = """\
Runhold holds a stopped run until a named person approves it. No route here can approve.

Send `Authorization: Bearer <token>`, and `Runhold-Lease` on writes to a run. Any POST may carry a
random `Idempotency-Key`: a repeat gets the first success again, for as long as the run is kept.

Errors are RFC 9457 problem documents with one of these codes.

| Code | Status | Meaning |
|---|---|---|
""" + "\n".join(f"| `{code}` | {status} | {title} |" for code, (status, title) in CODES.items())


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


api = NinjaAPI(
    title="Runhold",
    version="1",
    description=DESCRIPTION,
    urls_namespace="api",
    auth=AgentToken(),
    parser=ExactParser(),
    # The default validator badge would call an outside service.
    docs=Swagger({"validatorUrl": None}),
)


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    cause = error.__cause__
    return problem(cause if isinstance(cause, Refusal) else Refusal("malformed", str(error)))


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return problem(refusal)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    if any(item["loc"][0] == "path" for item in error.errors):
        detail = "The path must hold a run's `id`. To find a run by its key, use GET /runs?key=."
        return problem(Refusal("not_found", detail))
    # Ninja puts the source first, and for a body or a query model the parameter's name too.
    errors = [
        {**item, "loc": [part for part in item["loc"][1:] if part not in ("body", "query")]}
        for item in error.errors
    ]
    return problem(schemas.refusal_for(errors))
