"""One part of `serve`, in a process of its own. Each imports only what it needs."""

import os
import signal
import sys
import threading
import time

from runhold.serve.supervisor import SHUTDOWN_SECONDS


def web() -> None:
    from runhold.serve.web import WebServer

    WebServer(listener=int(os.environ["RUNHOLD_LISTENER"])).run()


def worker() -> None:
    import django

    os.environ["CELERY_SKIP_CHECKS"] = "1"
    django.setup()

    from runhold.serve import lock_timeouts
    from runhold.serve.worker import work

    lock_timeouts.install()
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
    time.sleep(SHUTDOWN_SECONDS)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    parts = {"web": web, "worker": worker, "beat": beat}
    run_part = parts[sys.argv[1]]
    run_part()
