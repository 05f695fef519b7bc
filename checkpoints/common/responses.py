"""JSON replies, and RFC 9457 problem documents."""

from django.conf import settings
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from checkpoints.common import exact_json
from checkpoints.common.errors import Refusal

# Replies hold leases and state, which no cache may keep.
_NO_STORE = {"Cache-Control": "no-store"}


def reply(document: object, status: int = 200, kind: str = "application/json") -> HttpResponse:
    return HttpResponse(exact_json.dumps(document), kind, status, headers=_NO_STORE)


def large_reply(document: object, status: int = 200) -> HttpResponseBase:
    """For a document that may hold `Later` values. It is then sent piece by piece."""
    pieces = exact_json.pieces(document)
    if not any(isinstance(piece, exact_json.Later) for piece in pieces):
        return HttpResponse(
            "".join(map(str, pieces)), "application/json", status, headers=_NO_STORE
        )
    return StreamingHttpResponse(map(str, pieces), "application/json", status, headers=_NO_STORE)


def problem(refusal: Refusal) -> HttpResponse:
    document = {
        "type": f"{settings.RUNHOLD_BASE_URL}/api/v1/docs#{refusal.code}",
        "title": refusal.title,
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.detail,
        **refusal.extra,
    }
    response = reply(document, refusal.status, "application/problem+json")
    if refusal.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if "retry_after" in refusal.extra:
        response["Retry-After"] = str(refusal.extra["retry_after"])
    return response
