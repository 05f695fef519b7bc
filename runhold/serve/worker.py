import logging

from celery import signals
from django.db import InterfaceError, OperationalError, close_old_connections

from notifications.tasks import SENDERS
from runhold.celery import app

logger = logging.getLogger(__name__)

OUTAGE = (OperationalError, InterfaceError)


def work() -> None:
    app.autodiscover_tasks(["checkpoints", "notifications", "runhold"], force=True)
    # Threads keep their connections, so one that the database has dropped must be noticed.
    signals.task_prerun.connect(_check_connection)
    # One line a second during an outage, and not a traceback.
    app.conf.task_annotations = {"*": {"throws": OUTAGE}}
    signals.task_failure.connect(_report_outage)
    # Senders never take more than their number, so the sweep always finds a thread.
    threads = ["--pool", "threads", "--concurrency", str(SENDERS + 6)]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", *threads, *alone])


def _check_connection(**kwargs: object) -> None:
    close_old_connections()


def _report_outage(exception: Exception, **kwargs: object) -> None:
    if isinstance(exception, OUTAGE):
        logger.error("The database is unavailable: %s", exception)
