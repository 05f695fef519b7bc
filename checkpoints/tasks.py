import threading
from datetime import timedelta

from celery import shared_task

from checkpoints.common import clock
from checkpoints.common.signals import outbox_filled
from checkpoints.models import Event
from checkpoints.transitions import indexing
from checkpoints.transitions import sweep as sweeping

BURST, BURST_TIME = 100, timedelta(seconds=10)

_one_at_a_time = threading.Lock()
_one_indexer = threading.Lock()


@shared_task(name="sweep")
def sweep() -> None:
    # Beat does not wait for a slow sweep, and piling up behind it would use every thread.
    if not _one_at_a_time.acquire(blocking=False):
        return
    try:
        sweeping.sweep()
    finally:
        _one_at_a_time.release()
        # Whatever hint was lost, every alert that is owed gets another chance each second.
        outbox_filled.send_robust(Event)


@shared_task(name="index")
def index() -> None:
    # Alerts come first: in a burst of stops, indexing would take the time that they need.
    recent_stops = Event.objects.filter(stop_reason__isnull=False, at__gte=clock.now() - BURST_TIME)
    if recent_stops[BURST:].exists() or not _one_indexer.acquire(blocking=False):
        return
    try:
        indexing.index_changed_runs()
    finally:
        _one_indexer.release()
