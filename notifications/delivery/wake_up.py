"""Tells the workers that the outbox has work, without making any request wait for the broker."""

import logging
import threading
import time

from celery import current_app

logger = logging.getLogger(__name__)

_wanted = threading.Event()
_started = threading.Lock()


def wake_workers(**kwargs: object) -> None:
    if _started.acquire(blocking=False):
        threading.Thread(target=_publish, name="wake-up", daemon=True).start()
    _wanted.set()


def _publish() -> None:
    while _wanted.wait():
        _wanted.clear()
        try:
            current_app.send_task("dispatch")
        except Exception as error:
            logger.warning("The broker is unreachable, and alerts wait for it: %s", error)
            time.sleep(1)
        # Calls that come close together share one task.
        time.sleep(0.05)
