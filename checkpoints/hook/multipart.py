"""The fields of a multipart body, read by Django's parser."""

import re
from io import BytesIO

from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http.multipartparser import MultiPartParser, MultiPartParserError

from checkpoints.common import limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import decoded, quoted

# Latin-1 maps each byte to one character, so the bytes can be had back and decoded as any body is.
_BYTES = "latin-1"
_DISPOSITION = re.compile(rb"(?i)\ncontent-disposition:.*")
_OWN_CHARSET = re.compile(rb'(?i)\ncontent-type:[^\n]{0,100}charset="?([\w-]{1,40})')
_BAD_HEADERS = "A multipart field's headers cannot be read. They need a name, and must be short."


def pairs(body: bytes, charset: str | None) -> list[tuple[str, object]]:
    # The first line names the boundary, even when the Content-Type does not.
    first_line = body.partition(b"\n")[0]
    if not first_line.endswith(b"\r"):
        # A body that was typed by hand has bare newlines, and Django needs CRLF.
        body = body.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    parts = _count_parts(body, first_line.strip())
    if own_charset := _OWN_CHARSET.search(body):
        charset = own_charset[1].decode()
    # Django reads names only in UTF-8.
    body = _DISPOSITION.sub(lambda line: decoded(line[0]).encode(), body, parts)

    boundary = first_line.strip().removeprefix(b"--").decode(_BYTES)
    headers = {"CONTENT_TYPE": f'multipart/x; boundary="{boundary}"', "CONTENT_LENGTH": len(body)}
    try:
        parser = MultiPartParser(headers, BytesIO(body), [TemporaryFileUploadHandler()], _BYTES)
        form, uploads = parser.parse()
    except (MultiPartParserError, SuspiciousOperation, TypeError):
        # The TypeError is Python's answer to a name that is both numbered and not: name*0, name*.
        raise Refusal("malformed", _BAD_HEADERS) from None
    files = [(name, file) for name, files in uploads.lists() for file in files]
    for name, file in files:
        if file.size:
            raise Refusal("invalid", f"{quoted(name)} is a file. Send a link to it instead.")
    fields: list[tuple[str, object]] = [
        (decoded(name.encode(_BYTES)), decoded(value.encode(_BYTES), charset))
        for name, values in form.lists()
        for value in values
    ]
    # Django passes over a field that it cannot read.
    if len(fields) + len(files) < parts:
        raise Refusal("malformed", _BAD_HEADERS)
    return fields


def _count_parts(body: bytes, separator: bytes) -> int:
    _, *parts = (b"\n" + body).split(b"\n" + separator, limits.FORM_FIELDS)
    if len(parts) >= limits.FORM_FIELDS:
        raise Refusal("invalid", f"A form takes fewer than {limits.FORM_FIELDS:,} fields.")
    if not parts.pop().startswith(b"--"):
        raise Refusal("malformed", "The multipart body is broken off before its last boundary.")
    # Django takes quadratic time over the semicolons of a header.
    if sum(len(part.partition(b"\r\n\r\n")[0]) for part in parts) > limits.MULTIPART_HEADERS:
        raise Refusal("malformed", _BAD_HEADERS)
    return sum(1 for part in parts if part.strip())
