"""Tells the sweep and /readyz whether agents are being heard, so that silence is their own.

The web processes of one server share an array with a slot for each. In its slot, a process keeps
the monotonic time up to which it has dealt with agents' writes. If it freezes, the others see it.
"""

import threading
import time
from collections.abc import MutableSequence
from contextlib import suppress

from django.db import Error, close_old_connections

# A web process that is further behind than this is not hearing agents.
LONGEST_DELAY_SECONDS = 2
# The value of a slot whose process has had no request yet, or has ended.
UNUSED = 0.0


class WebPulse:
    def __init__(self, heard_until: MutableSequence[float], slot: int) -> None:
        self._heard_until = heard_until
        self._slot = slot
        self._refused_a_write = False

    def report_heard_until(self, moment: float) -> None:
        self._heard_until[self._slot] = moment

    def report_refused_write(self) -> None:
        self._refused_a_write = True

    def start(self) -> None:
        threading.Thread(target=self._beat_every_second, name="pulse", daemon=True).start()

    def beat(self) -> None:
        # Imported late, because this module is loaded before Django is set up.
        from checkpoints import liveness

        if self._refused_a_write or self._is_any_process_behind():
            # A pulse of its own, because another machine may go on beating WEB.
            liveness.beat(liveness.UNHEARD)
            self._refused_a_write = False
        else:
            liveness.beat(liveness.WEB)

    def _is_any_process_behind(self) -> bool:
        too_long_ago = time.monotonic() - LONGEST_DELAY_SECONDS
        return any(UNUSED < moment < too_long_ago for moment in self._heard_until)

    def _beat_every_second(self) -> None:
        while True:
            # While the database is down, the missing beats say so.
            with suppress(Error):
                close_old_connections()
                self.beat()
            time.sleep(1)
