"""What every request passes before it reaches a view."""

import logging
from collections.abc import Callable
from io import BytesIO

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from checkpoints.errors import Refusal
from runhold import errors

logger = logging.getLogger(__name__)


class Gate:
    """Bounds the body, and turns a lost database into a 503."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            _bound_body(request)
        except Refusal as refusal:
            return errors.refuse(request, refusal)
        response = self.get_response(request)
        if response.status_code == 405 and not errors.is_for_people(request):
            allowed = response["Allow"]
            response = errors.refuse(request, Refusal("method_not_allowed", f"Use {allowed} here."))
            response["Allow"] = allowed
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        logger.error("The database is unavailable: %s", error)
        return errors.refuse(request, errors.unavailable(error))


def _bound_body(request: HttpRequest) -> None:
    limit = settings.RUNHOLD_MAX_BODY
    if "chunked" in request.META.get("HTTP_TRANSFER_ENCODING", "").lower():
        # Django reads a body with no Content-Length as empty, which would drop a checkpoint.
        try:
            body = request.META["wsgi.input"].read(limit + 1)
        except OSError:
            raise Refusal("malformed", "The chunked body is broken off.") from None
        request._stream = BytesIO(body)
        request.META["CONTENT_LENGTH"] = str(len(body))
    if int(request.META.get("CONTENT_LENGTH") or 0) > limit:
        raise Refusal(
            "too_large",
            f"The body is over {limit:,} bytes (RUNHOLD_MAX_BODY). "
            "Keep large data elsewhere, and save a reference to it.",
        )
