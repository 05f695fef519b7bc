"""Runhold's own settings, on a scratch folder. TEST_DATABASE=postgres chooses PostgreSQL."""

import atexit
import gc
import os
import shutil
import tempfile

# Otherwise a third of a start goes on looking for garbage among newly imported modules.
gc.set_threshold(100_000)

for name in list(os.environ):
    if name.startswith(("RUNHOLD_", "EMAIL_", "DATABASE_URL", "REDIS_URL")):
        del os.environ[name]

scratch = tempfile.mkdtemp(prefix="runhold-tests-")
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
os.environ["RUNHOLD_DATA_DIR"] = scratch
os.environ["RUNHOLD_BASE_URL"] = "http://testserver"
os.environ["RUNHOLD_ALLOW_PRIVATE"] = "127.0.0.0/8"
if os.environ.get("TEST_DATABASE") == "postgres":
    # conftest.py starts the server, and fills in its port.
    os.environ["DATABASE_URL"] = "postgres://runhold@127.0.0.1/postgres"

from runhold.settings import *  # noqa: E402, F403
from runhold.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"] == "runhold.sqlite":
    # A real file, so that threads contend as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": f"{scratch}/test.sqlite3"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
# Tests move the clock by days, with people still signed in.
SESSION_COOKIE_AGE = 365 * 86400
