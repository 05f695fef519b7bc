import getpass
import json
import os
import sys
from typing import Any

from django.core.management import CommandError, CommandParser

from checkpoints.models import Agent
from notifications import transports
from notifications.models import NEEDS_A_PERSON, Channel
from notifications.transports.base import Transport
from runhold.management.base import InstalledCommand, all_or_nothing


class Command(InstalledCommand):
    help = "Add a place to send alerts. A webhook's signing secret is printed once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=[name for name, _ in transports.choices()])
        parser.add_argument(
            "target", help="a URL, a Slack channel, addresses with commas between, or `approvers`"
        )
        parser.add_argument("--agent", metavar="NAME", help="default: every agent")
        parser.add_argument("--events", metavar="A,B", help=f"default: {','.join(NEEDS_A_PERSON)}")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        channel = Channel(kind=options["kind"], target=options["target"])
        if options["events"] is not None:
            channel.events = options["events"].replace(",", " ").lower().split()
        if name := options["agent"]:
            channel.agent = Agent.objects.filter(name=name.strip()).first()
            if channel.agent is None:
                raise CommandError(f"There is no agent {name!r}. Add it with `runhold add_agent`.")
        transport = transports.named(channel.kind)
        given_secret = _secret_for(transport)
        with all_or_nothing():
            transport.prepare(channel)
            transport.prepare_secret(channel, given_secret)
            channel.full_clean()
            channel.save()
        if warning := transport.warning(channel):
            self.stderr.write(f"Warning: {warning}")
        secret = {"secret": channel.secret} if transport.signs_with(channel) else {}
        if options["json"]:
            self.stdout.write(json.dumps({"id": channel.pk, "kind": channel.kind, **secret}))
            return
        self.stdout.write(f"Added {channel}, for {', '.join(channel.events)}.")
        if secret:
            self.stdout.write(f"Keep this now: it is not shown again.\nsecret: {channel.secret}")


def _secret_for(transport: Transport) -> str:
    """Never an argument, which other users of the machine could read."""
    secret = os.environ.get("RUNHOLD_CHANNEL_SECRET", "") if transport.secret_label else ""
    if secret or not transport.needs_secret:
        return secret
    if not sys.stdin.isatty():
        raise CommandError(f"Set RUNHOLD_CHANNEL_SECRET to the {transport.secret_label}.")
    return getpass.getpass(f"{transport.label}, {transport.secret_label}: ")
