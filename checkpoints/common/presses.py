"""Tells a second press of a button, or a reload of its page, from a new request.

A form carries a random `press`, which is never stored. What the press creates is derived from it,
so a repeat finds that it exists already.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from checkpoints.common import clock

# A browser shows only the reply to the last click, so that reply must hold the new secret too.
DOUBLE_CLICK = timedelta(seconds=30)


def new() -> str:
    return secrets.token_hex(16)


def derived(request: HttpRequest, purpose: str) -> str:
    """Hex digits that are the same for each repeat of this press, and cannot be guessed."""
    press = f"{request.user.pk} {request.POST.get('press') or new()}"
    return salted_hmac(f"runhold.press.{purpose}", press, algorithm="sha256").hexdigest()


def is_double_click(first_at: datetime) -> bool:
    return clock.now() - first_at < DOUBLE_CLICK


@contextmanager
def one_at_a_time(request: HttpRequest) -> Iterator[None]:
    """The second click waits here until the first has been committed."""
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).filter(pk=request.user.pk or 0).first()
        yield
