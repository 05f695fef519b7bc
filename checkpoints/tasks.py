import threading

from celery import shared_task

from checkpoints.common.signals import outbox_filled
from checkpoints.models import Event
from checkpoints.transitions import sweep as sweeping

_one_at_a_time = threading.Lock()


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
