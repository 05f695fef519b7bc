"""Reads a body by what it is. No-code tools and their users often mislabel it."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from email.parser import HeaderParser
from email.policy import compat32
from email.utils import collapse_rfc2231_value
from typing import AnyStr
from urllib.parse import unquote_to_bytes

from checkpoints import exact_json
from checkpoints.errors import Refusal
from checkpoints.text import decoded, quoted

MOST_FIELDS = 1000
Pairs = list[tuple[str, object]]


def pairs(body: bytes, charset: str | None) -> Pairs:
    if (unmarked := body.removeprefix(codecs.BOM_UTF8).lstrip()).startswith(b"--"):
        return list(_multipart(unmarked, charset))
    text = decoded(body, charset).strip()
    if text.startswith(("{", "[", '"')):
        return _json(text)
    if text.startswith("<"):
        raise Refusal("malformed", "XML is not read. Set the payload type to form or JSON.")
    if "{" in text.partition("=")[0]:
        detail = "JSON must start with {. Remove what comes before it, such as a comment or ```."
        raise Refusal("malformed", detail)
    return form(text, charset)


def form(text: str, charset: str | None = None) -> Pairs:
    def unescaped(part: str) -> str:
        part = part.replace("+", " ")
        if "%" not in part:
            return part
        # Bare characters beside the escapes must end up in the escapes' own encoding.
        escapes = None if charset is None or "16" in charset or not part.isascii() else charset
        return decoded(unquote_to_bytes(part.encode(errors="replace")), escapes)

    fields: Pairs = []
    for field in filter(str.strip, _few(text.split("&", MOST_FIELDS))):
        name, equals, value = field.partition("=")
        if not equals and name.strip().lower() != "soft":
            detail = f"{quoted(field)} is not name=value. Send a form or JSON; in a form, & is %26."
            raise Refusal("malformed", detail)
        fields.append((unescaped(name), unescaped(value) if equals else "1"))
    return fields


def _json(text: str) -> Pairs:
    try:
        document = exact_json.loads(text)
    except Refusal as refusal:
        if refusal.code == "malformed" and any(quote in text for quote in "\u201c\u201d"):
            raise Refusal("malformed", f"{refusal.detail} Use straight quotes.") from None
        raise
    if isinstance(document, str):
        # JSON that a tool has encoded a second time.
        with suppress(Refusal):
            document = exact_json.loads(document)
    if isinstance(document, list) and len(document) == 1:
        [document] = document
    if not isinstance(document, dict):
        raise Refusal("invalid", "Send one set of fields in each request, not a list or a value.")
    if exact_json.too_deep(document):
        raise Refusal("invalid", f"The body {exact_json.TOO_DEEP}.")
    return list(document.items())


def _multipart(body: bytes, charset: str | None) -> Iterator[tuple[str, object]]:
    # The first line names the boundary, even when the header does not.
    first_line = body.split(b"\n", 1)[0].strip()
    _, *parts = _few((b"\n" + body).split(b"\n" + first_line, MOST_FIELDS))
    if not parts[-1].startswith(b"--"):
        raise Refusal("malformed", "The multipart body is broken off before its last boundary.")
    for part in parts[:-1]:
        head, content = _split_head(part.removesuffix(b"\r").partition(b"\n")[2])
        headers = HeaderParser(policy=compat32).parsestr(decoded(head))
        try:
            name = collapse_rfc2231_value(headers.get_param("name", "", "content-disposition"))
            filename, own_charset = headers.get_filename(), headers.get_content_charset()
        except (ValueError, TypeError):
            raise Refusal("malformed", "A multipart field's headers cannot be read.") from None
        if filename and content:
            raise Refusal("invalid", f"{quoted(name)} is a file. Send a link to it instead.")
        yield name, decoded(content, own_charset or charset)


def _split_head(part: bytes) -> tuple[bytes, bytes]:
    head, *content = re.split(rb"\r?\n\r?\n", part, maxsplit=1)
    return head, b"".join(content)


def _few(items: list[AnyStr]) -> list[AnyStr]:
    if len(items) > MOST_FIELDS:
        raise Refusal("invalid", f"A message takes fewer than {MOST_FIELDS:,} fields.")
    return items
