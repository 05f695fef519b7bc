"""Keeps what was typed into a review form while its author signs in again."""

import json

from django.http import HttpRequest

_KEY = "interrupted_review"
LONGEST = 200_000


def keep(request: HttpRequest) -> None:
    fields = request.POST.dict()
    fields.pop("csrfmiddlewaretoken", None)
    if len(json.dumps(fields)) <= LONGEST:
        request.session[_KEY] = {"path": request.path, "fields": fields}


def take(request: HttpRequest) -> dict[str, str] | None:
    if request.session.get(_KEY, {}).get("path") != request.path:
        return None
    return dict(request.session.pop(_KEY)["fields"])
