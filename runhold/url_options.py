"""The options after the ? of DATABASE_URL and REDIS_URL.

The drivers take them on trust, and one that they cannot use fails late, in a worker, with a
traceback. Here it stops the start. No message repeats a value, which may be a password.
"""

import os
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode

from django.core.exceptions import ImproperlyConfigured

TRUE, FALSE = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
REDIS_FILES = ["ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile"]
REDIS_CHOICES = {
    "ssl_cert_reqs": ["required", "optional", "none"],
    "ssl_check_hostname": ["true", "false"],
}
REDIS_TEXTS = ["ssl_ca_data", "ssl_ciphers", "ssl_password", "credential_provider"]


def postgresql(query: str, folder: Path) -> dict[str, Any]:
    """Django's settings for these options: some are its own, and libpq's go in OPTIONS."""
    from psycopg.pq import Conninfo

    libpq_names = {option.keyword.decode() for option in Conninfo.get_defaults()}
    # Only `checkpoints.common.plain_sql` prepares statements: Django's own cursors never do.
    options: dict[str, Any] = {"connect_timeout": 3, "prepare_threshold": 2}
    settings: dict[str, Any] = {"OPTIONS": options}
    if _home_is_unreadable() and "PGSSLCERT" not in os.environ:
        # libpq looks there for a client certificate. It can do without one, but when it cannot
        # look, it gives up TLS and by default goes on in plain text.
        options["sslcert"] = str(folder / "postgresql.crt")
    for name, value in parse_qsl(query):
        if name in libpq_names or name == "assume_role":
            options[name] = value
        elif name == "prepare_threshold":
            options[name] = _number_or_none(name, value)
        elif name.upper() == "CONN_MAX_AGE":
            settings["CONN_MAX_AGE"] = _number_or_none(name, value)
        elif name.upper() in ("CONN_HEALTH_CHECKS", "DISABLE_SERVER_SIDE_CURSORS"):
            settings[name.upper()] = _choice("DATABASE_URL", name, value, [*TRUE, *FALSE]) in TRUE
        else:
            raise ImproperlyConfigured(
                f"DATABASE_URL has the option {name!r}, which Runhold cannot use. Remove it. "
                "PostgreSQL's own options work, such as sslmode, and so does prepare_threshold."
            )
    return settings


def redis(parts: SplitResult) -> str:
    """The URL for Celery. Left to itself, Celery checks no certificate."""
    if ";" in parts.geturl():
        raise ImproperlyConfigured("REDIS_URL has a ; that would end it. Write it as %3B.")
    database = parts.path.removeprefix("/")
    if database and not database.isdecimal():
        raise ImproperlyConfigured("REDIS_URL must end in a database's number, as in /0.")
    options = {"ssl_cert_reqs": "required"} if parts.scheme == "rediss" else {}
    for name, value in parse_qsl(parts.query):
        options[name] = _redis_option(name, value)
    return parts._replace(query=urlencode(options)).geturl()


def _redis_option(name: str, value: str) -> str:
    if name in REDIS_CHOICES:
        # Celery's manual spells the choices as CERT_REQUIRED and so on.
        return _choice("REDIS_URL", name, value.removeprefix("CERT_"), REDIS_CHOICES[name])
    if name in REDIS_FILES and not os.access(value, os.R_OK):
        raise ImproperlyConfigured(f"REDIS_URL: {name} names a file that this user cannot read.")
    if name not in REDIS_FILES + REDIS_TEXTS:
        known = ", ".join([*REDIS_CHOICES, *REDIS_FILES, *REDIS_TEXTS])
        raise ImproperlyConfigured(
            f"REDIS_URL has the option {name!r}, which Runhold cannot use. These work: {known}."
        )
    return value


def _choice(variable: str, name: str, value: str, choices: list[str]) -> str:
    if value.lower() not in choices:
        raise ImproperlyConfigured(f"{variable}: {name} must be one of {', '.join(choices)}.")
    return value.lower()


def _number_or_none(name: str, value: str) -> int | None:
    if value.lower() == "none":
        return None
    if not value.isdecimal():
        raise ImproperlyConfigured(f"DATABASE_URL: {name} must be a whole number, or None.")
    return int(value)


def _home_is_unreadable() -> bool:
    try:
        Path("~/.postgresql/postgresql.crt").expanduser().stat()
    except (FileNotFoundError, NotADirectoryError, RuntimeError):
        # RuntimeError: this user has no home folder, and libpq then looks for nothing.
        return False
    except OSError:
        return True
    return False
