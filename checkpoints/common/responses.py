"""JSON replies, and RFC 9457 problem documents."""

from django.conf import settings
from django.http import HttpResponse

from checkpoints.common import exact_json
from checkpoints.common.errors import Refusal


def reply(document: object, status: int = 200, kind: str = "application/json") -> HttpResponse:
    # Replies hold leases and state, which no cache may keep.
    headers = {"Cache-Control": "no-store"}
    return HttpResponse(exact_json.dumps(document), kind, status, headers=headers)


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
