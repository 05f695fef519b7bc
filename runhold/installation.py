"""Makes the database ready, and checks that this process holds its secret key."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from checkpoints import keys
from checkpoints.history.installation import record
from checkpoints.models import Installation
from notifications.models import Channel

_ADVISORY_LOCK = int.from_bytes(b"runhold")


def prepare() -> None:
    try:
        with alone():
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, interactive=False)
            _check_key()
    except DatabaseError as error:
        raise CommandError(
            f"Cannot use the database: {str(error).strip()}\n"
            "Check DATABASE_URL, or RUNHOLD_DATA_DIR and the space on its disk."
        ) from None


@contextmanager
def alone() -> Iterator[None]:
    """Keep processes that start together, on any machine, from setting up at once."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            # Ending the session frees the lock, even after a failed statement.
            connection.close()
    else:
        with Path(settings.RUNHOLD_DATA_DIR, "setup.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def _check_key() -> None:
    ours = keys.key_id(keys.current())
    installation, _ = Installation.objects.get_or_create(defaults={"key_id": ours})
    if installation.key_id in set(map(keys.key_id, keys.known())) - {ours}:
        _adopt(ours)
    elif installation.key_id != ours:
        raise CommandError(
            "This database was made with another secret key. With the wrong key, leases fail, "
            "channels cannot be read and history cannot be verified.\n"
            "Set RUNHOLD_SECRET_KEY to the original, which is in the file `secret_key` "
            "in the first machine's data folder."
        )


@transaction.atomic
def _adopt(key_id: str) -> None:
    """Change over to a new secret key. Old events stay sealed with the key of their day."""
    Installation.objects.update(key_id=key_id)
    for channel in Channel.objects.all():
        channel.save(update_fields=["target", "secret", "old_secret"])
    record("key.rotated", key_id=key_id)
