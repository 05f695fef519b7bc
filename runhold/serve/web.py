from collections.abc import Callable

from gunicorn.app.base import BaseApplication

from runhold import settings

THREADS = 8


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: int) -> None:
        self.listener = listener
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self.listener}",
            "workers": settings.RUNHOLD_WEB_WORKERS,
            "worker_class": "gthread",
            "threads": THREADS,
            "graceful_timeout": 5,
            "keepalive": 30,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Callable[..., object]:
        from runhold.wsgi import application

        return application
