"""The one clock: the database's. Every stored time, and every comparison with one, comes from here.

The machines that run the web processes and the workers may disagree with it, and with each other.
`transitions.clock_steps` deals with a step of this clock itself.
"""

from datetime import UTC, datetime, timedelta

from django.db import connection
from django.utils import timezone

# Unlike `now()`, PostgreSQL's `clock_timestamp()` moves on during a transaction.
SQL = "clock_timestamp()"

# How far the database's clock was ahead of this machine's, when it was last read.
_lead = timedelta(0)


def now() -> datetime:
    """On PostgreSQL this costs a query, so read it once for a batch of rows."""
    if not is_remote():
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {SQL}")
        return accept(cursor.fetchone()[0])


def estimate() -> datetime:
    """The time without a query, for wording and for threads that have no connection."""
    return timezone.now() + _lead


def is_remote() -> bool:
    """SQLite runs inside our own processes, so its clock is this machine's."""
    return connection.vendor == "postgresql"


def accept(reading: datetime) -> datetime:
    """Take in a value of `SQL`, which may have come back with some other query."""
    global _lead
    _lead = reading - timezone.now()
    return reading.astimezone(UTC)
