import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import Error, close_old_connections
from gunicorn.app.base import BaseApplication

from runhold import settings


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: int) -> None:
        self.listener = listener
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self.listener}",
            "workers": settings.RUNHOLD_WEB_WORKERS,
            "worker_class": "asgi",
            "asgi_lifespan": "off",
            "graceful_timeout": 5,
            "keepalive": 30,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Callable[..., object]:
        from runhold.serve.bridge import Bridge

        bridge = Bridge()
        threading.Thread(target=_show_life, name="pulse", daemon=True).start()
        return bridge


def _show_life() -> None:
    """Tells the sweep that agents can be heard, so that their silence is their own."""
    from checkpoints import pulses

    while True:
        with suppress(Error):
            close_old_connections()
            pulses.beat(pulses.WEB)
        time.sleep(1)
