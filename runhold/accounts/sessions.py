"""Ending a person's sign-ins, and knowing how recent one is."""

from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.http import HttpRequest
from django.utils import timezone

from checkpoints.common import clock

_PROVED_AT = "proved_at"


def end_all(person: User, but: str | None = None) -> None:
    live = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=but)
    theirs = [s.pk for s in live.iterator() if s.get_decoded().get(SESSION_KEY) == str(person.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def end_if_deactivated(instance: User, created: bool, **kwargs: Any) -> None:
    """Django only refuses such a session, so it would work again after a reactivation."""
    was_active = getattr(instance, "_as_recorded", {}).get("is_active", True)
    if not created and not (was_active and instance.is_active):
        end_all(instance)


def note_sign_in(request: HttpRequest, proved_at: float | None = None, **kwargs: Any) -> None:
    request.session[_PROVED_AT] = clock.now().timestamp() if proved_at is None else proved_at


def is_too_old_to_approve(request: HttpRequest) -> bool:
    limit = settings.RUNHOLD_RECENT_SIGN_IN
    return bool(limit and clock.now().timestamp() - request.session.get(_PROVED_AT, 0) > limit)
