"""Reads the environment. A bad value stops the start, with its cure."""

import ipaddress
import os
import re
import secrets
import tempfile
from contextlib import suppress
from email.utils import parseaddr
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit
from zoneinfo import ZoneInfo

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from runhold import url_options

SHORTEST_KEY = 32
MAIL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
# The libraries under Runhold obey these, mostly in place of what Runhold tells them.
STRAY_PREFIXES = (
    "C_FAKEFORK",
    "C_STRICT_APP",
    "CELERY_",
    "FORKED_BY_MULTIPROCESSING",
    "FORWARDED_ALLOW_IPS",
    "GUNICORN_",
    "KOMBU_",
    "PGHOSTADDR",
    "REMAP_SIGTERM",
    "WEB_CONCURRENCY",
)


def forget_strays() -> None:
    """Drop what another project left in the environment, for this process and its children."""
    for name in list(os.environ):
        # The worker sets CELERY_SKIP_CHECKS for itself.
        if name.startswith(STRAY_PREFIXES) and name != "CELERY_SKIP_CHECKS":
            del os.environ[name]


def text(name: str, default: str = "") -> str:
    """A variable's value. Blank is absent, and quotes kept by an env file are dropped."""
    value = os.environ.get(name, "").strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    return value or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str, default: int, least: int = 1) -> int:
    value = text(name, str(default))
    if not (value.isdecimal() and int(value) >= least):
        raise ImproperlyConfigured(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def flag(name: str) -> bool:
    value = text(name, "0").lower()
    if value not in url_options.TRUE + url_options.FALSE:
        raise ImproperlyConfigured(f"{name} must be 1 or 0, not {value!r}.")
    return value in url_options.TRUE


def url(name: str, schemes: list[str], example: str) -> SplitResult | None:
    if not (value := text(name)):
        return None
    with suppress(ValueError):
        parts = urlsplit(value)
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    # The value is left out: it may hold a password.
    raise ImproperlyConfigured(
        f"{name} must look like {example}. Percent-encode any @, /, # or ? in a password."
    )


def data_dir() -> Path:
    folder = Path(text("RUNHOLD_DATA_DIR") or platformdirs.user_data_dir("runhold")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot make the data folder {folder}: {error.strerror}. "
            "Set RUNHOLD_DATA_DIR to a folder that this user can write to."
        ) from None
    return folder.resolve()


def secret_key(folder: Path) -> str:
    file = folder / "secret_key"
    try:
        key = text("RUNHOLD_SECRET_KEY") or _stored_key(file)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {file}: {error.strerror}. Fix its permissions, or set RUNHOLD_SECRET_KEY."
        ) from None
    if len(key) < SHORTEST_KEY:
        raise ImproperlyConfigured(
            f"The secret key (RUNHOLD_SECRET_KEY, or else {file}) needs at least {SHORTEST_KEY} "
            "characters. `openssl rand -hex 32` makes one."
        )
    return key


def old_secret_keys() -> list[str]:
    """A key may hold spaces or commas itself, so every reading that is long enough counts."""
    name = "RUNHOLD_OLD_SECRET_KEYS"
    readings = [*words(name), *map(str.strip, text(name).split(",")), text(name)]
    return [key for key in dict.fromkeys(readings) if len(key) >= SHORTEST_KEY]


def _stored_key(file: Path) -> str:
    if not file.exists():
        # Linked into place whole and with mode 600, so two first starts agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48) + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, file)
    return file.read_text().strip()


def web_address(name: str, example: str) -> str:
    parts = url(name, ["http", "https"], example)
    return parts.geturl() if parts else ""


def issuer() -> str:
    address = web_address("RUNHOLD_OIDC_ISSUER", "https://login.example.com/realms/bank")
    if address and not text("RUNHOLD_OIDC_CLIENT_ID"):
        raise ImproperlyConfigured("RUNHOLD_OIDC_ISSUER needs RUNHOLD_OIDC_CLIENT_ID.")
    if flag("RUNHOLD_OIDC_ONLY") and not address:
        raise ImproperlyConfigured("RUNHOLD_OIDC_ONLY needs RUNHOLD_OIDC_ISSUER.")
    return address


def base_url() -> SplitResult:
    example = "https://runhold.example.com or https://example.com/ops"
    parts = url("RUNHOLD_BASE_URL", ["http", "https"], example) or _last_served_at()
    if parts.query or parts.fragment or parts.username:
        raise ImproperlyConfigured(f"RUNHOLD_BASE_URL must look like {example}.")
    return parts._replace(path=parts.path.rstrip("/"), netloc=parts.netloc.lower())


def address_file() -> Path:
    """Where `serve` leaves the address that it bound, for other commands' links."""
    return data_dir() / "address"


def _last_served_at() -> SplitResult:
    with suppress(OSError, ValueError):
        if (parts := urlsplit(address_file().read_text().strip())).port:
            return parts
    return urlsplit("http://127.0.0.1:8000")


def database(folder: Path) -> dict[str, Any]:
    value = text("DATABASE_URL")
    scheme = value.partition(":")[0]
    persistent = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
    if scheme in ("postgres", "postgresql"):
        if not find_spec("psycopg"):
            raise ImproperlyConfigured("DATABASE_URL needs Runhold's `postgres` extra installed.")
        address, _, query = value.partition("?")
        with suppress(ValueError):
            if (parsed := environ.Env.db_url_config(address)).get("NAME"):
                return {**parsed, **persistent, **url_options.postgresql(query, folder)}
    elif not value or value.startswith("sqlite:///"):
        name = unquote(value.removeprefix("sqlite:///")) or folder / "runhold.sqlite3"
        if "?" in value and not Path(name).exists():
            raise ImproperlyConfigured("DATABASE_URL takes no options for SQLite. End it at the ?.")
        options = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 15,
            # FULL: a write that was acknowledged survives a power cut.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        }
        return {"ENGINE": "runhold.sqlite", "NAME": str(name), "OPTIONS": options, **persistent}
    raise ImproperlyConfigured(
        "DATABASE_URL must look like postgres://user:password@host:5432/name, with any @, /, # "
        "or ? in the password percent-encoded. Leave it unset for SQLite."
    )


def web_workers() -> int:
    # SQLite takes one write at a time, so a second process gains little for its memory.
    return number("RUNHOLD_WEB_WORKERS", 2 if text("DATABASE_URL").startswith("postgres") else 1)


def redis_url() -> str | None:
    parts = url("REDIS_URL", ["redis", "rediss"], "redis://host:6379/0")
    return url_options.redis(parts) if parts else None


def mail_server() -> SplitResult | None:
    example = "smtp://host:25, smtp+tls://user:password@host:587 or smtp+ssl://user:password@host"
    return url("EMAIL_URL", list(MAIL_PORTS), example)


def mail_sender() -> str:
    sender = text("EMAIL_FROM", "Runhold <runhold@localhost>")
    if not (
        sender.isprintable() and re.fullmatch(r"[^@\s]+@[\w-]+(\.[\w-]+)*", parseaddr(sender)[1])
    ):
        raise ImproperlyConfigured("EMAIL_FROM must look like Runhold <runhold@example.com>.")
    return sender


def ping_url() -> str | None:
    parts = url("RUNHOLD_PING_URL", ["http", "https"], "https://monitor.example.com/ping/abc")
    return parts.geturl() if parts else None


def networks(name: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(network, strict=False) for network in words(name)]
    except ValueError as error:
        cure = "List networks with commas, as in 127.0.0.0/8,10.1.0.0/16."
        raise ImproperlyConfigured(f"{name}: {error}. {cure}") from None


def time_zone() -> str:
    name = text("RUNHOLD_TIME_ZONE", "UTC")
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        cure = "Use a name such as Europe/Lisbon."
        raise ImproperlyConfigured(f"RUNHOLD_TIME_ZONE {name!r} is unknown. {cure}") from None
