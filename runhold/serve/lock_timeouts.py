"""Bounds the waits for PostgreSQL's locks, in the web server and the worker.

Commands are left unbounded, because a migration or a first start must wait for as long as it takes.
"""

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

TIMEOUTS = {
    # A request that meets a stuck writer gets a 503, as it does on SQLite.
    "lock_timeout": "15s",
    # The sweep passes over a locked run, so a process that froze must lose its locks.
    "idle_in_transaction_session_timeout": "60s",
}


def install() -> None:
    connection_created.connect(set_timeouts)


def set_timeouts(connection: BaseDatabaseWrapper, **kwargs: object) -> None:
    """A value that the operator has set stands. PgBouncer would refuse these as start options."""
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        for name, value in TIMEOUTS.items():
            cursor.execute(
                "SELECT set_config(%s, %s, false) WHERE current_setting(%s) = '0'",
                [name, value, name],
            )
