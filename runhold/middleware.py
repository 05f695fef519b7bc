"""What every request passes before it reaches a view."""

import logging
import re
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from checkpoints.common.errors import Refusal
from checkpoints.history import installation
from runhold import errors

logger = logging.getLogger(__name__)


View = Callable[[HttpRequest], HttpResponse]

_REQUEST_ID = re.compile(r"[!-~]{1,200}")
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        return response

    return middleware


def echo_request_id(get_response: View) -> View:
    """Lets a client check that a reply answers the request that it sent."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        given = request.META.get("HTTP_RUNHOLD_REQUEST_ID", "")
        if _REQUEST_ID.fullmatch(given):
            response["Runhold-Request-Id"] = given
        return response

    return middleware


def name_the_actor(get_response: View) -> View:
    """Lets history say who changed an agent, an account or a channel."""

    def middleware(request: HttpRequest) -> HttpResponse:
        name = "agent"
        if errors.is_for_people(request):
            name = f"person:{request.user}" if request.user.is_authenticated else "signed out"
        before = installation.actor.set(name)
        try:
            return get_response(request)
        finally:
            installation.actor.reset(before)

    return middleware


class Gate:
    """Bounds the body, and turns a lost database into a 503."""

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            _bound_body(request)
        except Refusal as refusal:
            return errors.refuse(request, refusal)
        response = self.get_response(request)
        if response.status_code == 405 and "json" not in response.get("Content-Type", ""):
            allowed = response["Allow"]
            wrong = Refusal("method_not_allowed", f"Use {allowed} here.")
            if errors.is_for_people(request):
                wrong.title = "Nothing was done"
                wrong.detail = "This address is no page. Go back, and press the button again."
            response = errors.refuse(request, wrong)
            response["Allow"] = allowed
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refusal):
            return errors.refuse(request, error)
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        logger.error("The database is unavailable: %s", error)
        return errors.refuse(request, errors.unavailable(error))


def _bound_body(request: HttpRequest) -> None:
    limit = settings.RUNHOLD_MAX_BODY
    if int(request.META.get("CONTENT_LENGTH") or 0) > limit:
        raise Refusal(
            "too_large",
            f"The body is over {limit:,} bytes (RUNHOLD_MAX_BODY). "
            "Keep large data elsewhere, and save a reference to it.",
        )
