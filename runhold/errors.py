"""Failures outside any one view: a problem document for programs, a page for people."""

import sys

from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from checkpoints.common.errors import Refusal
from checkpoints.common.responses import problem

FOR_PROGRAMS = ("/api/", "/hooks/", "/healthz", "/readyz", "/metrics")


def is_for_people(request: HttpRequest) -> bool:
    return not request.path_info.startswith(FOR_PROGRAMS)


def refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if request.path_info.startswith("/hooks/"):
        refusal.extra |= {"proceed": False, "message": refusal.detail}
    response = problem(refusal)
    if is_for_people(request):
        # Rendered without the request: the session may need a database that is down.
        response.content = render_to_string("error.html", {"refusal": refusal})
        response["Content-Type"] = "text/html; charset=utf-8"
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "The request is malformed."
    if isinstance(exception, DisallowedHost):
        detail = "This host name is not Runhold's. Set RUNHOLD_BASE_URL or RUNHOLD_ALLOWED_HOSTS."
    return refuse(request, Refusal("malformed", detail))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "There is no such route. /api/v1/docs lists them, and none ends in a slash."
    if is_for_people(request):
        detail = "There is no such page, or it is not yours to see."
    return refuse(request, Refusal("not_found", detail))


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if isinstance(error, OperationalError | InterfaceError):
        return refuse(request, unavailable(error))
    detail = "Something went wrong in Runhold, and its log says what. Try again."
    return refuse(request, Refusal("internal_error", detail))


def unavailable(error: Exception) -> Refusal:
    cause = _cause_of(str(error))
    detail = f"The database did not take the request. {cause}; retry with the same Idempotency-Key."
    return Refusal("unavailable", detail, retry_after=2)


def _cause_of(message: str) -> str:
    if "full" in message or "space" in message:
        return "Its disk is full"
    if "is locked" in message or "lock timeout" in message:
        return "Another writer has kept it locked"
    return "It is down"


def too_busy() -> Refusal:
    detail = "The request waited too long behind others, and nothing of it was done. Send it again."
    refusal = Refusal("unavailable", detail, retry_after=2)
    refusal.title = "Runhold is too busy"
    return refusal
