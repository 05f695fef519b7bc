import os
import secrets
import socket
import sys
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError, CommandParser
from django.db import connection

from runhold import config, startup
from runhold.management.base import InstalledCommand

PARTS = ["web", "worker", "beat"]


class Command(InstalledCommand):
    help = "Run the web server, the Celery worker and Celery beat, and restart any that dies."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--only", choices=PARTS, help="run one part; needs REDIS_URL")

    def handle(self, *args: Any, **options: Any) -> None:
        parts = [options["only"]] if options["only"] else PARTS
        if options["only"] and not settings.REDIS_URL:
            raise CommandError("--only needs REDIS_URL, through which the parts reach each other.")
        if options["only"] == "worker" and not config.text("RUNHOLD_BASE_URL"):
            self.stderr.write(
                f"Warning: RUNHOLD_BASE_URL is unset. Alerts link to {settings.RUNHOLD_BASE_URL}."
            )
        if "web" in parts:
            # Bound here, so that callers wait rather than fail while the web server restarts.
            listener = _listen(options["host"], options["port"])
            listener.set_inheritable(True)
            os.environ["RUNHOLD_LISTENER"] = str(listener.fileno())
            self._welcome(_publish_address(listener))
        os.environ["RUNHOLD_DATA_DIR"] = str(settings.RUNHOLD_DATA_DIR)
        connection.close()
        sys.stdout.flush()
        # The supervisor needs none of Django, so it starts afresh and gives the memory back.
        supervisor = settings.BASE_DIR / "runhold" / "serve" / "supervisor.py"
        os.execv(sys.executable, [sys.executable, "-P", str(supervisor), *parts])

    def _welcome(self, address: str) -> None:
        say = self.stdout.write
        say(f"Runhold is at {address}/admin/")
        say(f"Its data is in {settings.RUNHOLD_DATA_DIR}")
        if password := _first_administrator():
            say("\nSign in with these. The password is not shown again.")
            say(f"  username: admin\n  password: {password}")
            say("\nNext: sign in, add an agent to get its token, and add a channel for its alerts.")
            say(f"The API is described at {address}/api/v1/docs\n")
        if not settings.EMAIL_HOST:
            say("EMAIL_URL is unset, so mail is printed here and not sent.")
        say("Ctrl-C stops Runhold.")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host.strip("[]"), port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        cure = "Choose another with --host or --port (PORT, for make)."
        raise CommandError(f"Cannot listen on {host} port {port}: {error}. {cure}") from None


def _publish_address(listener: socket.socket) -> str:
    """Unless a base URL is set, links use the address that was bound."""
    if config.text("RUNHOLD_BASE_URL"):
        return str(settings.RUNHOLD_BASE_URL)
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        # Nobody has said by which name the machine is reached.
        os.environ["RUNHOLD_ALLOWED_HOSTS"] = config.text("RUNHOLD_ALLOWED_HOSTS", "*")
        host = "localhost"
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    os.environ["RUNHOLD_BASE_URL"] = address
    with suppress(OSError):
        config.address_file().write_text(address)
    return address


def _first_administrator() -> str | None:
    with startup.alone():
        if User.objects.exists():
            return None
        password = secrets.token_hex(10)
        User.objects.create_superuser("admin", password=password)
        return password
