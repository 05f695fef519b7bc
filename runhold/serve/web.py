"""The web server. Django is imported late, so that its master process stays small."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from gunicorn.app.base import BaseApplication

from runhold import config


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: int) -> None:
        self.listener = listener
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
    from django.db import Error, close_old_connections

    from checkpoints import liveness

    while True:
        with suppress(Error):
            close_old_connections()
            liveness.beat(liveness.WEB)
        time.sleep(1)
