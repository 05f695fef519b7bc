"""Lets something outside watch the watcher."""

import logging
from datetime import timedelta

from celery import shared_task
from django.conf import settings

from checkpoints.common import clock
from checkpoints.models import Pulse
from notifications.net import outbound
from runhold import health

logger = logging.getLogger(__name__)

EVERY = timedelta(minutes=1)


@shared_task(name="ping")
def ping() -> None:
    """Call RUNHOLD_PING_URL once a minute, from one worker, for as long as all is well."""
    if not settings.RUNHOLD_PING_URL or health.stalls():
        return
    now = clock.now()
    Pulse.objects.get_or_create(name="ping", defaults={"at": now - EVERY, "back_at": now})
    if Pulse.objects.filter(name="ping", at__lte=now - EVERY).update(at=now):
        try:
            status = outbound.request("GET", settings.RUNHOLD_PING_URL).status
            if status >= 300:
                logger.warning("RUNHOLD_PING_URL answered %s.", status)
        except outbound.Unreachable as error:
            logger.warning("RUNHOLD_PING_URL was not reached. %s", error)
