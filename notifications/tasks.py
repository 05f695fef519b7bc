"""A few bounded tasks drain the outbox. A task for each alert would starve the sweep."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from celery import shared_task
from django.db.models import Exists, OuterRef

from checkpoints.common import clock
from notifications.delivery import outbox, sender
from notifications.models import Channel

SENDERS = 16

_dispatchers = threading.BoundedSemaphore(2)
_fanning_out = threading.Lock()
_senders = threading.BoundedSemaphore(SENDERS)
# Failing channels may hang, so they never get more than half of the senders.
_senders_for_failing = threading.BoundedSemaphore(SENDERS // 2)


@shared_task(name="dispatch")
def dispatch() -> None:
    # One dispatch runs and one waits. A third is not needed: the waiting one will see its events.
    with _if_free(_dispatchers) as free:
        if not free:
            return
        with _fanning_out:
            outbox.fan_out()
        owed = outbox.due(clock.now()).filter(channel=OuterRef("pk"))
        channels = Channel.objects.filter(Exists(owed)).order_by("ready_at")
        for pk, failing in channels.values_list("pk", "failing"):
            drain.delay(pk, failing)


@shared_task(name="drain")
def drain(channel_id: int, failing: bool) -> None:
    limits = [_senders, _senders_for_failing] if failing else [_senders]
    with _if_free(*limits) as free:
        if free:
            sender.drain(channel_id)


@contextmanager
def _if_free(*limits: threading.BoundedSemaphore) -> Iterator[bool]:
    """Never waits. What is turned away is still in the database for the next dispatch."""
    with ExitStack() as held:
        for limit in limits:
            if not limit.acquire(blocking=False):
                yield False
                return
            held.callback(limit.release)
        yield True
