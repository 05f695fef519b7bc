"""One part of `serve`, in a process of its own. Each imports only what it needs."""

import os
import signal
import sys
import threading
import time


def web() -> None:
    from runhold.serve.web import WebServer

    WebServer(listener=int(os.environ["RUNHOLD_LISTENER"])).run()


def worker() -> None:
    import django

    os.environ["CELERY_SKIP_CHECKS"] = "1"
    django.setup()

    from runhold.serve.worker import work

    work()


def beat() -> None:
    # Beat only publishes a task's name, so it runs without Django.
    del os.environ["DJANGO_SETTINGS_MODULE"]
    from runhold.celery import app

    app.Beat(quiet=True, max_interval=1).run()


def _end_with_supervisor() -> None:
    """The supervisor holds our standard input, which closes even if it is killed outright."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(8)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    {"web": web, "worker": worker, "beat": beat}[sys.argv[1]]()
