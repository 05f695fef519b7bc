"""Makes the database ready, and checks that this code and this secret key belong with it."""

import fcntl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from checkpoints.common import keys
from checkpoints.history.installation import record
from checkpoints.models import Installation
from notifications.models import Channel
from runhold import __version__
from runhold.accounts import key_cipher
from runhold.models import Authenticator

_ADVISORY_LOCK = int.from_bytes(b"runhold")


def prepare() -> None:
    with _explaining_database_errors(), alone():
        executor = MigrationExecutor(connection)
        _refuse_a_newer_database(executor.loader)
        # Before migrating, so that a start that is refused has changed nothing.
        _refuse_another_key()
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)
        ours = keys.key_id(keys.current())
        installation, _ = Installation.objects.get_or_create(defaults={"key_id": ours})
        if installation.key_id != ours:
            _adopt(ours)
        _encrypt(Authenticator.objects.exclude(key__startswith=key_cipher.PREFIX))


def check_key() -> None:
    """Changes nothing, and works on the database of any release."""
    with _explaining_database_errors():
        _refuse_another_key()


@contextmanager
def _explaining_database_errors() -> Iterator[None]:
    try:
        yield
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


def _refuse_a_newer_database(loader: MigrationLoader) -> None:
    known = set(loader.disk_migrations)
    for migration in loader.disk_migrations.values():
        known.update(migration.replaces)
    unknown = sorted(set(loader.applied_migrations) - known)
    later = [f"{app}.{name}" for app, name in unknown if app in loader.migrated_apps]
    if later:
        raise CommandError(
            f"This database is newer than Runhold {__version__}, which does not know its "
            f"migrations {', '.join(later)}. Older code could damage it, so nothing was changed.\n"
            "Install the version that last ran on it, or restore a backup from before the upgrade."
        )


def _refuse_another_key() -> None:
    if Installation._meta.db_table not in connection.introspection.table_names():
        return
    stored = Installation.objects.values_list("key_id", flat=True).first()
    if stored is not None and stored not in map(keys.key_id, keys.known()):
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
    _encrypt(Authenticator.objects.all())
    record("key.rotated", key_id=key_id)


def _encrypt(authenticators: Iterable[Authenticator]) -> None:
    for device in authenticators:
        Authenticator.objects.filter(pk=device.pk).update(key=key_cipher.encrypt(device.bin_key))
