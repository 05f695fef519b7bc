"""Waiting for a run by asking again, for as long as the caller's `wait` allows."""

import math
import time
from collections.abc import Callable

from runhold_client.attempt import Attempt
from runhold_client.errors import RunHeld

POLL_INTERVAL = 1.0


class PollTimer:
    def __init__(self, wait: float) -> None:
        # `wait=True` means for ever, though as a number it would be one second.
        if wait is True:
            wait = math.inf
        self._until = time.monotonic() + wait

    def next_pause(self) -> float:
        """Seconds to sleep before asking again, or 0 when the time is up."""
        left = self._until - time.monotonic()
        return max(min(POLL_INTERVAL, left), 0)


def take_when_free(take: Callable[[], Attempt], wait: float) -> Attempt:
    timer = PollTimer(wait)
    while True:
        try:
            return take()
        except RunHeld:
            pause = timer.next_pause()
            if not pause:
                raise
        time.sleep(pause)
