"""Tells the workers that the outbox has work, without making any request wait for the broker."""

import logging
import threading
import time

from notifications import tasks

logger = logging.getLogger(__name__)

_rung = threading.Event()
_started = threading.Lock()


def ring(**kwargs: object) -> None:
    if _started.acquire(blocking=False):
        threading.Thread(target=_answer, name="doorbell", daemon=True).start()
    _rung.set()


def _answer() -> None:
    while _rung.wait():
        _rung.clear()
        try:
            tasks.dispatch.delay()
        except Exception as error:
            logger.warning("The broker is unreachable, and alerts wait for it: %s", error)
            time.sleep(1)
        # Rings that come close together share one task.
        time.sleep(0.05)
