"""Keeps retries, pacing and senders' leases to their lengths when the clock is set back."""

from datetime import datetime, timedelta

from django.db.models import F
from django.db.models.functions import Greatest

from notifications.models import Channel, Delivery


def move_timers(now: datetime, step: timedelta, **kwargs: object) -> None:
    # Never into the past, where a delivery made since the step would look an hour overdue.
    Channel.objects.update(
        ready_at=Greatest(F("ready_at") - step, now), old_secret_until=F("old_secret_until") - step
    )
    pending = Delivery.objects.filter(status=Delivery.Status.PENDING)
    pending.update(due_at=Greatest(F("due_at") - step, now))
