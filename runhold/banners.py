"""Warnings at the top of every admin page."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse
from django_otp import user_has_device

from checkpoints.models import Agent, Status
from checkpoints.selectors import stranded, visibility
from notifications.models import Channel, Delivery
from runhold import health
from runhold.accounts import recovery_codes


@dataclass(frozen=True)
class Banner:
    text: str
    url: str = ""
    action: str = ""


def for_person(person: User) -> list[Banner]:
    banners = [*map(Banner, health.stalls()), *_dead_channels(person)]
    if user_has_device(person) and not recovery_codes.left(person):
        text = "You have no recovery codes for the day that you lose your phone."
        banners.append(Banner(text, reverse("two_step"), "Make some"))
    if person.is_superuser:
        banners += _stranded()
        banners += _for_administrators()
    return banners


def _dead_channels(person: User) -> Iterator[Banner]:
    theirs = Q(agent=None) | Q(agent__in=visibility.agents_seen_by(person))
    dead = Channel.objects.filter(theirs, enabled=False).exclude(dead_because="")
    for channel in dead.only("name", "kind", "dead_because")[:3]:
        url = reverse("admin:notifications_channel_change", args=[channel.pk])
        text = f"Alerts to “{channel}” are switched off. {channel.dead_because}"
        if not person.is_superuser:
            text += " An administrator can mend that."
        yield Banner(text, url if person.is_superuser else "", "Mend the channel")


def _stranded() -> Iterator[Banner]:
    for each, why in stranded.now()[:3]:
        page = "agent_change" if isinstance(each, Agent) else "run_review"
        url = reverse(f"admin:checkpoints_{page}", args=[each.pk])
        yield Banner(f"Nobody can approve for {stranded.name_of(each)}. {why}", url, "Put it right")


def _for_administrators() -> Iterator[Banner]:
    deliveries = reverse("admin:notifications_delivery_changelist")
    waiting = Delivery.objects.filter(channel=OuterRef("pk"), status=Delivery.Status.PENDING)
    for channel in Channel.objects.filter(Exists(waiting), enabled=True, failing=True)[:3]:
        url = f"{deliveries}?status__exact=pending"
        yield Banner(f"Alerts to “{channel}” are failing, and will be tried again.", url, "See why")
    failed = Delivery.objects.filter(status=Delivery.Status.FAILED)
    if failed.filter(event__run__status=Status.STOPPED).exists():
        url = f"{deliveries}?status__exact=failed"
        yield Banner("An alert about a run that is waiting could not be delivered.", url, "See why")
    has_alerts = settings.EMAIL_HOST or Channel.objects.exclude(origin="built_in").exists()
    if has_alerts and _is_loopback(urlsplit(settings.RUNHOLD_BASE_URL).hostname or ""):
        yield Banner(
            f"Links in alerts point at {settings.RUNHOLD_BASE_URL}, a loopback address that opens "
            "only on this machine. Set RUNHOLD_BASE_URL to the address that approvers use."
        )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")
