"""Failures outside any one view: a problem document for programs, a page for people."""

import sys

from django.contrib import messages
from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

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
        response.content = _page(request, refusal.title, refusal.detail)
        response["Content-Type"] = "text/html; charset=utf-8"
    return response


def way_back(request: HttpRequest) -> str | None:
    """The page of ours that the person came from."""
    came_from = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(came_from, {request.META.get("HTTP_HOST", "")})
    return came_from if is_ours else None


def _page(request: HttpRequest, title: str, detail: str) -> str:
    # Rendered without the request: the session may need a database that is down.
    context = {"title": title, "detail": detail, "way_back": way_back(request)}
    return render_to_string("error.html", context)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = str(exception) or "Nothing was changed. An administrator can do this for you."
    return HttpResponse(_page(request, "You may not do that", detail), status=403)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in renews the token, which outdates every form that was open before."""
    if request.path == reverse("admin:login") and request.user.is_authenticated:
        messages.info(request, f"You are signed in already, as {request.user}.")
        return redirect(safe_next(request))
    detail = (
        "Nothing was done. The page was opened before you last signed in, or cookies are blocked. "
        "Open it again, and repeat what you did."
    )
    return HttpResponse(_page(request, "That page is out of date", detail), status=403)


def safe_next(request: HttpRequest) -> str:
    """Where to go on to after signing in."""
    onward = request.GET.get("next", "")
    is_ours = onward.startswith("/") and url_has_allowed_host_and_scheme(onward, allowed_hosts=None)
    return onward if is_ours else reverse("admin:index")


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
