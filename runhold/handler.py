"""Django's WSGI application, made safe for any Content-Type.

Django reads that header before any middleware runs, where an error gets no proper reply. It also
takes quadratic time over a long one.
"""

from typing import Any

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.utils.http import parse_header_parameters

LONGEST_CONTENT_TYPE = 1000


class Request(WSGIRequest):
    def __init__(self, environ: dict[str, Any]) -> None:
        content_type = environ.get("CONTENT_TYPE", "")
        if not _is_readable(content_type):
            # The hook and the API read a body by what it is, so they can do without parameters.
            environ["CONTENT_TYPE"] = content_type.partition(";")[0]
        super().__init__(environ)
        # Django would apply the body's charset to the URL too, which garbles it for UTF-16.
        self.encoding = "utf-8"


class Handler(WSGIHandler):
    request_class = Request


def _is_readable(content_type: str) -> bool:
    if len(content_type) > LONGEST_CONTENT_TYPE:
        return False
    try:
        _, parameters = parse_header_parameters(content_type)
        b" ".decode(parameters.get("charset", "utf-8"), errors="ignore")
    except (LookupError, TypeError, ValueError):
        return False
    return True
