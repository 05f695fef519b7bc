"""A checkpoint whose body is a Markdown note."""

from typing import Any

from django.http import HttpRequest
from pydantic import ValidationError

from checkpoints import schemas
from checkpoints.common import limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import decoded, quoted
from checkpoints.notes.reader import read

QUERY = ("step", "kind")
SPEC: dict[str, Any] = {
    "parameters": [
        {"name": name, "in": "query", "description": "For Markdown.", "schema": {"type": "string"}}
        for name in QUERY
    ],
    "requestBody": {"content": {"text/markdown": {"schema": {"type": "string"}}}},
}


def as_checkpoint(request: HttpRequest) -> schemas.Save:
    if len(request.body) > limits.MARKDOWN:
        detail = (
            f"A Markdown note takes {limits.MARKDOWN:,} bytes at most. Keep only current state."
        )
        raise Refusal("too_large", detail)
    if unknown := [name for name in request.GET if name not in QUERY]:
        detail = f"The query has the unknown field {quoted(unknown[0])}. Use: {', '.join(QUERY)}."
        raise Refusal("invalid", detail)
    text = decoded(request.body, (request.content_params or {}).get("charset"))
    if not text.strip():
        raise Refusal("invalid", "The Markdown note is empty, and would wipe the last one.")
    reading = read(text)
    # Only the query can name a step: prose never finishes one.
    step, kind = (request.GET.get(name) or None for name in QUERY)
    try:
        fields = {"step": step, "kind": kind or reading.kind, "note": reading.note}
        return schemas.Save.model_validate(fields)
    except ValidationError as error:
        raise schemas.refusal_for(error.errors()) from None
