"""The second step of signing in: a code from an authenticator app."""

from base64 import b32encode
from typing import Any

import django_otp
import segno
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.decorators import user_passes_test
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django_otp.plugins.otp_totp.models import TOTPDevice

from checkpoints.selectors import visibility
from runhold.errors import safe_next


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
    device = TOTPDevice.objects.filter(user=person).order_by("-confirmed", "id").first()
    owed, error = is_owed(request), ""
    if request.method == "POST" and device:
        if not _accepts(device, request.POST.get("code", "")):
            error = "That code is wrong or was used already. Wait a little, and try the next one."
        elif device.confirmed and not owed and not settings.RUNHOLD_REQUIRE_OTP:
            if "switch_off" in request.POST:
                device.delete()
                messages.success(request, "Two-step sign-in is off.")
            return redirect(safe_next(request))
        else:
            TOTPDevice.objects.filter(user=person).exclude(pk=device.pk).delete()
            device.refresh_from_db()
            device.confirmed = True
            device.save(update_fields=["confirmed"])
            django_otp.login(request, device)
            return redirect(safe_next(request))

    device = device or TOTPDevice.objects.create(user=person, name="authenticator", confirmed=False)
    context = {"title": "Two-step sign-in", "owed": owed, "error": error}
    context["is_compulsory"] = settings.RUNHOLD_REQUIRE_OTP
    if not device.confirmed:
        context["qr_code"] = segno.make(device.config_url).svg_data_uri(scale=4, light="#fff")
        context["secret"] = b32encode(device.bin_key).decode()
    return render(request, "admin/two_step.html", admin.site.each_context(request) | context)


@transaction.atomic
def _accepts(device: TOTPDevice, code: str) -> bool:
    # Locked, so that parallel guesses cannot slip past the device's throttle.
    locked = TOTPDevice.objects.select_for_update().get(pk=device.pk)
    return bool(locked.verify_token("".join(code.split())))
