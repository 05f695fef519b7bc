"""The second step of signing in: a code from an authenticator app."""

import os
import re
from base64 import b32encode
from typing import Any

import django_otp
import segno
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.decorators import user_passes_test
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django_otp.oath import TOTP

from checkpoints.common import presses
from checkpoints.selectors import visibility
from runhold.accounts import key_cipher, recovery_codes, sessions
from runhold.errors import safe_next
from runhold.models import Authenticator

WRONG_CODE = "That code is wrong or was used already. Wait a little, and try the next one."
_NEW_KEY = "new_authenticator_key"


def is_owed(request: HttpRequest) -> bool:
    user: Any = request.user
    if user.is_verified():
        return False
    return bool(settings.RUNHOLD_REQUIRE_OTP or django_otp.user_has_device(user))


def ask(request: HttpRequest) -> HttpResponse:
    return redirect(reverse("two_step", query={"next": request.get_full_path()}))


@never_cache
@user_passes_test(lambda user: user.is_active and user.is_staff)
def two_step(request: HttpRequest) -> HttpResponse:
    """Sets an authenticator up, asks for its code, or switches it off."""
    person = visibility.person_of(request)
    device = Authenticator.objects.filter(user=person, confirmed=True).first()
    if device is None:
        return _set_up(request, person)
    if request.method != "POST":
        return _page(request)
    if "recovery_codes" in request.POST and not is_owed(request):
        return _page(request, codes=recovery_codes.make(request))
    if not _accepts(device, request.POST.get("code", "")):
        return _page(request, error=WRONG_CODE)
    if is_owed(request):
        django_otp.login(request, device)
    elif "replace" in request.POST:
        remove(person, keep_session=request.session.session_key)
        return redirect("two_step")
    elif "switch_off" in request.POST and not settings.RUNHOLD_REQUIRE_OTP:
        remove(person, keep_session=request.session.session_key)
        messages.success(request, "Two-step sign-in is off.")
    return redirect(safe_next(request))


@transaction.atomic
def remove(person: User, keep_session: str | None = None) -> bool:
    """Whoever holds the lost phone is signed out too."""
    removed, _ = Authenticator.objects.filter(user=person).delete()
    recovery_codes.cancel(person)
    sessions.end_all(person, but=keep_session)
    return bool(removed)


def _set_up(request: HttpRequest, person: User) -> HttpResponse:
    """The key stays in this one session until a code shows that the app has it."""
    key = request.session.setdefault(_NEW_KEY, key_cipher.encrypt(os.urandom(20)))
    device = Authenticator(user=person, name="authenticator", key=key)
    code, clock = "".join(request.POST.get("code", "").split()), TOTP(device.bin_key)
    if re.fullmatch("[0-9]{6}", code) and clock.verify(int(code), tolerance=1):
        with presses.one_at_a_time(request):
            if not django_otp.user_has_device(person):
                Authenticator.objects.filter(user=person).delete()
                device.last_t = clock.t()
                device.save()
                django_otp.login(request, device)
        del request.session[_NEW_KEY]
        return redirect(safe_next(request))
    return _page(
        request,
        error=WRONG_CODE if request.method == "POST" else "",
        qr_code=segno.make(device.config_url).svg_data_uri(scale=4, light="#fff"),
        secret=b32encode(device.bin_key).decode(),
    )


def _page(request: HttpRequest, **context: object) -> HttpResponse:
    context |= {"title": "Two-step sign-in", "owed": is_owed(request)}
    context["codes_left"] = recovery_codes.left(visibility.person_of(request))
    context["press"] = presses.new()
    context["is_compulsory"] = settings.RUNHOLD_REQUIRE_OTP
    return render(request, "admin/two_step.html", admin.site.each_context(request) | context)


@transaction.atomic
def _accepts(device: Authenticator, code: str) -> bool:
    # Locked, so that parallel guesses cannot slip past the device's throttle.
    locked = Authenticator.objects.select_for_update().get(pk=device.pk)
    return recovery_codes.use(device.user, code) or bool(locked.verify_token("".join(code.split())))
