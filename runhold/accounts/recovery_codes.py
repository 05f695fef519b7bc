"""Codes that stand in for an authenticator, once each."""

import re
from textwrap import wrap

from django.contrib.auth.models import User
from django.http import HttpRequest

from checkpoints.common import clock, keys, presses
from checkpoints.history import installation
from checkpoints.selectors import visibility
from runhold.models import RecoveryCode

COUNT = 10


def make(request: HttpRequest) -> list[str]:
    """New codes in place of the old ones. A reload makes none, and gets none."""
    person = visibility.person_of(request)
    codes = [presses.derived(request, f"code {number}")[:20] for number in range(COUNT)]
    with presses.one_at_a_time(request):
        if made := RecoveryCode.objects.filter(digest=_digest(codes[0])).first():
            codes = codes if presses.is_double_click(made.made_at) else []
        else:
            cancel(person)
            RecoveryCode.objects.bulk_create(
                RecoveryCode(person=person, digest=_digest(code), made_at=clock.now())
                for code in codes
            )
            installation.record("recovery_codes.added", name=person.username)
    return ["-".join(wrap(code, 5)) for code in codes]


def use(person: User, typed: str) -> bool:
    code = person.recovery_codes.filter(digest=_digest(typed), is_used=False)
    if is_good := bool(code.update(is_used=True)):
        installation.record("recovery_code.used", name=person.username)
    return is_good


def left(person: User) -> int:
    return person.recovery_codes.filter(is_used=False).count()


def cancel(person: User) -> None:
    person.recovery_codes.update(is_used=True)


def _digest(code: str) -> str:
    return keys.digest("recovery code", re.sub(r"[\W_]", "", code).lower())
