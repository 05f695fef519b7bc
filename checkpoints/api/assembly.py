"""Puts the routers together, with the API's description and its error format."""

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Router, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation

from checkpoints import schemas
from checkpoints.api.base import AgentToken, ExactParser
from checkpoints.api.routes import agent, checkpoints, effects, handoff, messages, runs
from checkpoints.common.errors import CODES, Refusal
from checkpoints.common.responses import problem

DESCRIPTION = """\
Runhold holds a stopped run until a named person approves it. No route here can approve.

Send `Authorization: Bearer <token>`, and `Runhold-Lease` on writes to a run. Any POST may carry a
random `Idempotency-Key`: a repeat gets the first success again, for as long as the run is kept.

Errors are RFC 9457 problem documents with one of these codes.

| Code | Status | Meaning |
|---|---|---|
""" + "\n".join(f"| `{code}` | {status} | {title} |" for code, (status, title) in CODES.items())


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """A generated client names its methods after these, so they leave the module out."""
        return operation.view_func.__name__


def build_api(*other_routers: Router) -> NinjaAPI:
    api = Api(
        title="Runhold",
        version="1",
        description=DESCRIPTION,
        urls_namespace="api",
        auth=AgentToken(),
        parser=ExactParser(),
        # The default validator badge would call an outside service.
        docs=Swagger({"validatorUrl": None}),
    )
    for module in (runs, checkpoints, effects, handoff, messages, agent):
        api.add_router("", module.router)
    for router in other_routers:
        api.add_router("", router)
    api.exception_handler(HttpError)(_unreadable)
    api.exception_handler(Refusal)(_refused)
    api.exception_handler(ValidationError)(_invalid)
    return api


def _unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    cause = error.__cause__
    return problem(cause if isinstance(cause, Refusal) else Refusal("malformed", str(error)))


def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return problem(refusal)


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
