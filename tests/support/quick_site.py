"""A real installation that is quick to set up, for tests of what happens after that.

Starting Python and Django, migrating and hashing a password each take seconds. So its database is
a copy of a migrated one, and its people, agents and channels are added from the tests' process.
`run` and `serve` still start real processes. To test the setting up itself, or two installations
with different keys, use a plain `Site`.
"""

import io
import os
import runpy
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

from django.core.management import call_command
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from tests.support.site import REPOSITORY, Site

SETTINGS = "tests.support.served_settings"
OF_A_SITE = ("RUNHOLD_", "SECRET_KEY")


class Sites:
    """Makes quick sites. Each kind of database is migrated once in a run, so none goes stale."""

    def __init__(self, folder, unblock_database):
        self.folder, self.unblock_database = folder, unblock_database
        self.postgres_templates = {}
        # Migrating begins the history, so a copy needs the key that sealed it.
        self.secret_key = folder / "data" / "secret_key"

    def on_sqlite(self, folder, **environment):
        return QuickSite(folder, self, **environment)

    def on_postgres(self, folder, postgres, **environment):
        if postgres not in self.postgres_templates:
            template = postgres.new_database()
            self.command(Site(self.folder, DATABASE_URL=template), "migrate")
            self.postgres_templates[postgres] = template.rpartition("/")[2]
        database = postgres.new_database(self.postgres_templates[postgres])
        site = QuickSite(folder, self, DATABASE_URL=database, **environment)
        site.copy_in(self.secret_key)
        return site

    @cached_property
    def sqlite_template(self):
        self.command(Site(self.folder), "migrate")
        return self.folder / "data" / "runhold.sqlite3"

    def command(self, site, *arguments):
        """Run a command in this process, on the site's settings and database, for its output."""
        output = io.StringIO()
        with patch.dict(os.environ, site.environment, clear=True):
            settings = runpy.run_path(REPOSITORY / "runhold" / "settings.py")
            own = {name: value for name, value in settings.items() if name.startswith(OF_A_SITE)}

            def call():
                connections["default"] = ConnectionHandler(settings["DATABASES"])["default"]
                with closing(connections["default"]):
                    call_command(*map(str, arguments), stdout=output)

            # Connections belong to a thread, so the test's own is left as it was.
            with (
                override_settings(**own, PASSWORD_HASHERS=[f"{SETTINGS}.QuickHasher"]),
                self.unblock_database(),
                ThreadPoolExecutor(1) as thread,
            ):
                thread.submit(call).result()
        return output.getvalue()


class QuickSite(Site):
    def __init__(self, folder, sites, **environment):
        super().__init__(folder, **environment)
        self.sites = sites

    def set_up(self, *arguments):
        self._copy_database()
        return self.sites.command(self, *arguments)

    def start(self, *flags, port=None):
        self._copy_database()
        return super().start("--settings", SETTINGS, *flags, port=port)

    @property
    def data(self):
        return Path(self.environment["RUNHOLD_DATA_DIR"])

    def copy_in(self, *files):
        self.data.mkdir(mode=0o700, exist_ok=True)
        for file in files:
            shutil.copy(file, self.data)

    def _copy_database(self):
        """As late as can be, so that a test can first put data of its own in the folder."""
        has_its_own = self.environment.keys() & {"DATABASE_URL", "RUNHOLD_SECRET_KEY"}
        if not (has_its_own or any(self.data.glob("*"))):
            self.copy_in(self.sites.sqlite_template, self.sites.secret_key)
