"""The alerts that a channel missed. They are sent only when an administrator says so."""

from datetime import timedelta

from django.db.models import QuerySet

from checkpoints.common import clock
from notifications.models import Channel, Delivery

DAYS = 14
UNSENT = [Delivery.Status.KEPT, Delivery.Status.FAILED]


def missed_by(channel: Channel) -> QuerySet[Delivery]:
    since = clock.now() - timedelta(days=DAYS)
    return channel.deliveries.filter(status__in=UNSENT, created_at__gte=since)


def discard_expired() -> None:
    before = clock.now() - timedelta(days=DAYS)
    expired = Delivery.objects.filter(status=Delivery.Status.KEPT, created_at__lt=before)
    expired.update(status=Delivery.Status.DISCARDED)
