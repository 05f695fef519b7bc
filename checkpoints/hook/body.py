"""Reads a body by what it is. No-code tools and their users often mislabel it."""

import codecs
import re
from contextlib import suppress
from urllib.parse import unquote_to_bytes

from checkpoints.common import exact_json, limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import decoded, quoted
from checkpoints.hook import multipart

Pairs = list[tuple[str, object]]

# Some thousands of bytes, ending before a % so that no escape is cut in two.
_SLICE = re.compile(rb".{1,8192}[^%]*", re.DOTALL)


def pairs(body: bytes, charset: str | None) -> Pairs:
    if body.startswith((b"\x1f\x8b", b"PK\x03\x04", b"%PDF", b"\x89PNG", b"\xff\xd8\xff")):
        detail = "The body is compressed, or is a file. Send a form or JSON, with no compression."
        raise Refusal("malformed", detail)
    unmarked = body.removeprefix(codecs.BOM_UTF8).lstrip()
    if unmarked.startswith(b"--"):
        return multipart.pairs(unmarked, charset)
    text = decoded(body, charset).strip()
    if text.startswith(("{", "[", '"')):
        return _json(text)
    if text.startswith("<"):
        raise Refusal("malformed", "XML is not read. Set the payload type to form or JSON.")
    if re.search(r"(?im)^content-disposition:", text[:2000]):
        detail = "A multipart body must start with its boundary. Remove what comes before it."
        raise Refusal("malformed", detail)
    if re.match(r"[\w -]{1,40}:\s[^{=]*$", text[:2000]):
        detail = "The body has a field on each line. Send a form, with & between fields, or JSON."
        raise Refusal("malformed", detail)
    if "{" in text.partition("=")[0]:
        detail = "JSON must start with {. Remove what comes before it, such as a comment or ```."
        raise Refusal("malformed", detail)
    return form(text, charset)


def form(text: str, charset: str | None = None) -> Pairs:
    typed = text.split("&", limits.FORM_FIELDS)
    if len(typed) > limits.FORM_FIELDS:
        raise Refusal("invalid", f"A form takes fewer than {limits.FORM_FIELDS:,} fields.")
    fields: Pairs = []
    for field in filter(str.strip, typed):
        name, equals, value = field.partition("=")
        if not equals and name.strip().lower() == "soft":
            value = "1"
        elif not equals:
            detail = f"{quoted(field)} is not name=value. Send a form or JSON; in a form, & is %26."
            raise Refusal("malformed", detail)
        fields.append((_unescaped(name, charset), _unescaped(value, charset)))
    return fields


def _unescaped(text: str, charset: str | None) -> str:
    text = text.replace("+", " ")
    if "%" not in text:
        return text
    # The text becomes UTF-8 bytes below. A declared charset would garble its unescaped accents,
    # and UTF-16 would garble all of it.
    if not text.isascii() or "16" in (charset or ""):
        charset = None
    # In slices, because the library needs about 200 bytes of memory for each %.
    slices = _SLICE.findall(text.encode(errors="replace"))
    return decoded(b"".join(map(unquote_to_bytes, slices)), charset)


def _json(text: str) -> Pairs:
    try:
        document = exact_json.loads(text)
    except Refusal as refusal:
        if refusal.code == "malformed" and "{{" in text:
            cause = "A {{ placeholder }} may not have been filled in."
            raise Refusal("malformed", f"{refusal.detail} {cause}") from None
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
