"""Keys derived from the installation's secret key, and plain digests."""

import hashlib
import hmac
from datetime import datetime
from functools import cache
from itertools import chain

from django.conf import settings

from checkpoints.common.text import rfc3339


def current() -> str:
    return str(settings.SECRET_KEY)


def known() -> list[str]:
    """The current secret key, then those that it replaced."""
    return [current(), *settings.SECRET_KEY_FALLBACKS]


@cache
def derive(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), f"runhold/{purpose}".encode(), "sha256")


def key_id(secret: str) -> str:
    """Names a secret key without revealing it."""
    return derive(secret, "key id").hex()[:16]


def sign(secret: str, purpose: str, *parts: object) -> str:
    return hmac.digest(derive(secret, purpose), _framed(parts), "sha256").hex()


def digest(*parts: object) -> str:
    return hashlib.sha256(_framed(parts)).hexdigest()


def extended(first_version: str, **later_fields: object) -> str:
    """Version 2 of a row's digest: version 1, and by name each later field that holds a value.

    A row that uses none of those fields keeps its version 1 digest. So a release can add a field
    that is empty by default, old history still verifies, and filling the field in by hand shows.
    """
    given = {name: value for name, value in later_fields.items() if value}
    if not given:
        return first_version
    return "2:" + digest(first_version, *chain.from_iterable(sorted(given.items())))


def _framed(parts: tuple[object, ...]) -> bytes:
    """Each part behind its length, so that no two lists give the same bytes.

    Stored history depends on this format: it must never change.
    """
    frames = []
    for part in parts:
        if part is None:
            frames.append(b"-")
            continue
        if isinstance(part, bytes | memoryview):
            data = bytes(part)
        else:
            text = rfc3339(part) if isinstance(part, datetime) else str(part)
            data = text.encode(errors="surrogatepass")
        frames.append(b"%d:%b" % (len(data), data))
    return b"".join(frames)
