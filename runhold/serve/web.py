"""The web server. Django is imported late, so that gunicorn's master process stays small."""

import itertools
import mmap
import sys
from collections.abc import Callable
from typing import Any

from gunicorn.app.base import BaseApplication

from runhold import config

# A thread gives up the GIL at each call to the database, and waits this long to get it back from
# one that is reading a large note. Python's default is 0.005.
GIL_SWITCH_SECONDS = 0.001


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: int) -> None:
        self.listener = listener
        # Memory that the forked web processes share, as floats. `pulse` says what they mean.
        self.heard_until: Any = memoryview(mmap.mmap(-1, mmap.PAGESIZE)).cast("d")
        self.slot = 0
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self.listener}",
            "workers": config.web_workers(),
            "worker_class": "asgi",
            "asgi_lifespan": "off",
            "graceful_timeout": 5,
            "keepalive": 30,
            "loglevel": "warning",
            "control_socket_disable": True,
            "pre_fork": self._assign_slot,
            "child_exit": self._clear_slot,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Callable[..., object]:
        from runhold.serve import lock_timeouts
        from runhold.serve.asgi import AsgiAdapter
        from runhold.serve.hearing import WebPulse

        sys.setswitchinterval(GIL_SWITCH_SECONDS)
        lock_timeouts.install()
        pulse = WebPulse(self.heard_until, self.slot)
        application = AsgiAdapter(pulse)
        pulse.start()
        return application

    def _assign_slot(self, master: Any, new_process: Any) -> None:
        taken = {process.slot for process in master.WORKERS.values()}
        self.slot = next(slot for slot in itertools.count() if slot not in taken)
        new_process.slot = self.slot

    def _clear_slot(self, master: Any, ended_process: Any) -> None:
        self.heard_until[ended_process.slot] = 0
