"""Beat's schedule, on the monotonic clock.

Celery's own scheduler reads the time of day, and sends nothing for an hour if that goes back one.
"""

import time
from typing import Any

from celery import beat


class Scheduler(beat.Scheduler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._due_at = dict.fromkeys(self.app.conf.beat_schedule, time.monotonic())

    def tick(self, *args: Any, **kwargs: Any) -> float:
        """Send the tasks that are due, and give the seconds until the next one."""
        for name, due_at in self._due_at.items():
            if due_at <= time.monotonic():
                seconds = self.app.conf.beat_schedule[name]["schedule"]
                self._due_at[name] = time.monotonic() + seconds
                self.apply_entry(self.schedule[name], producer=self.producer)
        return max(min(self._due_at.values()) - time.monotonic(), 0)
