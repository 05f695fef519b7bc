import json
from typing import Any

from django.core.management import CommandError, CommandParser

from checkpoints.models import Agent
from notifications import transports
from notifications.models import NEEDS_A_PERSON, Channel
from runhold.management.base import InstalledCommand, all_or_nothing


class Command(InstalledCommand):
    help = "Add a place to send alerts. A webhook's signing secret is printed once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=[name for name, _ in transports.choices()])
        parser.add_argument(
            "target", help="a URL; for email, addresses with commas between, or `approvers`"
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
        with all_or_nothing():
            transport.prepare(channel)
            channel.full_clean()
            channel.save()
        if warning := transport.warning(channel):
            self.stderr.write(f"Warning: {warning}")
        secret = {"secret": channel.secret} if channel.secret else {}
        if options["json"]:
            self.stdout.write(json.dumps({"id": channel.pk, "kind": channel.kind, **secret}))
            return
        self.stdout.write(f"Added {channel}, for {', '.join(channel.events)}.")
        if secret:
            self.stdout.write(f"Keep this now: it is not shown again.\nsecret: {channel.secret}")
