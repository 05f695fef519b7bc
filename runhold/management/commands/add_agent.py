import json
from typing import Any

from django.core.management import CommandParser

from checkpoints.credentials import tokens
from checkpoints.models import Agent, Token
from checkpoints.rules import policy
from runhold.management.base import InstalledCommand, all_or_nothing, group, person

TIMEOUTS = ["idle_timeout", "progress_timeout", "approval_ttl", "remind_after", "escalate_after"]


class Command(InstalledCommand):
    help = "Register an agent. Its token and hook URL are printed once."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("name")
        add("--owner", required=True, metavar="USERNAME", help="approves if nobody else is named")
        add("--approver", action="append", default=[], metavar="USERNAME")
        add("--approver-group", action="append", default=[], metavar="GROUP")
        add("--quorum", type=int, default=1, metavar="N", help="how many must agree")
        add("--gate", action="append", default=[], metavar="EFFECT", help="a name; * is any text")
        for name in TIMEOUTS:
            about = str(getattr(Agent._meta.get_field(name), "help_text", ""))
            add(f"--{name.replace('_', '-')}", type=int, metavar="SECONDS", help=about)
        add("--escalate-group", metavar="GROUP")
        add("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        agent = Agent(
            name=options["name"].strip(),
            owner=person(options["owner"]),
            quorum=options["quorum"],
            gated_effects="\n".join(options["gate"]),
            escalate_group=group(options["escalate_group"]) if options["escalate_group"] else None,
            **{name: options[name] for name in TIMEOUTS if options[name] is not None},
        )
        with all_or_nothing():
            agent.full_clean()
            agent.save()
            agent.approvers.set(map(person, options["approver"]))
            agent.approver_groups.set(map(group, options["approver_group"]))
            policy.of_agent(agent).require_reachable()
            shown = {
                "name": agent.name,
                "token": tokens.issue(agent, Token.Kind.API),
                "hook_url": tokens.hook_url(tokens.issue(agent, Token.Kind.HOOK)),
            }
        if options["json"]:
            self.stdout.write(json.dumps(shown))
            return
        self.stdout.write(f"Added {agent.name}. Keep these now: they are not shown again.")
        self.stdout.write(f"token: {shown['token']}\nhook_url: {shown['hook_url']}")
