import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connection

from runhold import startup
from runhold.management.base import InstalledCommand


class Command(InstalledCommand):
    help = "Copy a live SQLite installation as it is, with its secret key, into a new folder."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)

    def prepare(self) -> None:
        """Migrates nothing, because a backup is the way back from an upgrade."""
        if connection.vendor != "sqlite":
            raise CommandError("On PostgreSQL, use pg_dump, and keep RUNHOLD_SECRET_KEY with it.")
        database = Path(connection.settings_dict["NAME"])
        if not database.exists():
            cure = "Check RUNHOLD_DATA_DIR and DATABASE_URL."
            raise CommandError(f"There is no database at {database} to back up. {cure}")
        startup.check_key()

    def handle(self, *args: Any, **options: Any) -> None:
        folder = options["folder"].expanduser().resolve()
        try:
            if folder.exists() and any(folder.iterdir()):
                raise CommandError(f"{folder} is not empty. Name a new folder.")
            folder.parent.mkdir(parents=True, exist_ok=True)
            # Made beside its place and then moved, so a folder of that name is always whole.
            with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".runhold-") as scratch:
                _copy(Path(scratch, "copy")).replace(folder)
        except (OSError, sqlite3.Error) as error:
            raise CommandError(f"No backup was made in {folder}: {error}") from None
        self.stdout.write(f"Backed up to {folder}. It holds the secret key, so keep it private.")
        self.stdout.write("To restore: make it the data folder, run after_restore, and then serve.")
        if settings.SECRET_KEY_FALLBACKS:
            self.stdout.write("Keep RUNHOLD_OLD_SECRET_KEYS too: older history needs them.")


def _copy(folder: Path) -> Path:
    folder.mkdir(mode=0o700)
    database, key = folder / "runhold.sqlite3", folder / "secret_key"
    for file in (database, key):
        file.touch(mode=0o600)
    connection.ensure_connection()
    with closing(sqlite3.connect(database)) as copy:
        connection.connection.backup(copy)
        if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("the copy fails SQLite's own check")
    with key.open("w") as stream:
        stream.write(f"{settings.SECRET_KEY}\n")
        stream.flush()
        os.fsync(stream.fileno())
    return folder
