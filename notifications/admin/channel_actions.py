"""What a channel's buttons do: a test, its missed alerts, and a new signing secret."""

from concurrent.futures import ThreadPoolExecutor

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from checkpoints.admin.pages import page
from checkpoints.common import keys, presses
from checkpoints.common.text import counted
from checkpoints.models import EventType
from checkpoints.models.base import time_ordered_id
from checkpoints.selectors import visibility
from notifications import transports
from notifications.delivery import batching, kept, retries
from notifications.models import APPROVERS, Channel, Delivery
from notifications.rendering import messages as alerts
from notifications.transports import email, webhook
from notifications.transports.base import Parcel, Result


def _editable(request: HttpRequest, channel_id: int) -> Channel:
    if not request.user.has_perm("notifications.change_channel"):
        raise PermissionDenied
    return get_object_or_404(Channel, pk=channel_id)


@require_POST
def send_a_test(request: HttpRequest, channel_id: int) -> HttpResponse:
    """Sent here and now, past the outbox, so that the person sees the real outcome."""
    channel = _editable(request, channel_id)
    transport, recipients = transports.named(channel.kind), [""]
    if transport is email.TRANSPORT or channel.target == APPROVERS:
        own = visibility.person_of(request).email
        recipients = [own if to == APPROVERS else to for to in email.targets(channel)]
    wanted = request.POST.get("test_event")
    example = alerts.example(wanted if wanted in EventType.values else channel.events[0])
    parcels = [
        Parcel(f"msg_{time_ordered_id().hex}", channel, example, to)
        for to in dict.fromkeys(recipients)
    ]
    with ThreadPoolExecutor(batching.RECIPIENTS) as lanes:
        outcomes = list(lanes.map(transport.deliver, parcels))
    for parcel, outcome in zip(parcels, outcomes, strict=True):
        test = f"The test to {parcel.recipient}" if parcel.recipient else "The test"
        if outcome.result == Result.SENT:
            messages.success(request, f"{test} was accepted: {outcome}")
        else:
            messages.error(request, f"{test} was not delivered: {outcome}")
    if all(outcome.result == Result.SENT for outcome in outcomes):
        retries.try_again(channel)
    return redirect("admin:notifications_channel_change", channel.pk)


@require_POST
def settle_missed(request: HttpRequest, channel_id: int) -> HttpResponse:
    channel = _editable(request, channel_id)
    if "discard" in request.POST:
        count = kept.missed_by(channel).update(status=Delivery.Status.DISCARDED)
        messages.success(request, f"Discarded {counted(count, 'alert')}.")
    elif channel.enabled:
        count = retries.retry_now(kept.missed_by(channel))
        messages.success(request, f"{counted(count, 'alert')} will be sent now.")
    else:
        messages.error(request, "Nothing was sent. Switch the channel on first.")
    return redirect("admin:notifications_channel_change", channel.pk)


@require_http_methods(["GET", "HEAD", "POST"])
def rotate_secret(request: HttpRequest, channel_id: int) -> HttpResponse:
    """GET asks first. The form names the secret that it replaces, so it works once."""
    with presses.one_at_a_time(request):
        channel = _editable(request, channel_id)
        if not transports.named(channel.kind).signs_with(channel):
            raise PermissionDenied
        current = keys.digest(channel.secret)
        if request.method != "POST":
            title = f"Rotate the signing secret of {channel}?"
            return page(request, "alerts/rotate", title=title, channel=channel, replaces=current)
        replaces = request.POST.get("replaces", current)
        if replaces == current:
            webhook.rotate_secret(channel)
        elif not _was_just_rotated(channel, replaces):
            messages.info(request, "That secret was rotated before, so nothing was changed.")
            return redirect("admin:notifications_channel_change", channel.pk)
    return show_secret(request, channel)


def _was_just_rotated(channel: Channel, replaced: str) -> bool:
    if channel.old_secret_until is None or keys.digest(channel.old_secret) != replaced:
        return False
    return presses.is_double_click(channel.old_secret_until - webhook.OVERLAP)


def show_secret(request: HttpRequest, channel: Channel) -> HttpResponse:
    return page(request, "alerts/secret", title=f"Signing secret of {channel}", channel=channel)
