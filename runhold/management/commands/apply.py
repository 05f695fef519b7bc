from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.core.management import CommandError, CommandParser
from django.db import transaction

from checkpoints.credentials import tokens
from checkpoints.models import Agent, Rule, Token
from checkpoints.rules import policy
from runhold.management import agents_file
from runhold.management.agents_file import AgentTable, RuleTable
from runhold.management.base import InstalledCommand, group, person
from runhold.management.commands.add_agent import TIMEOUTS

NUMBERS = ["quorum", *TIMEOUTS]


class Command(InstalledCommand):
    help = "Make agents and their rules match a TOML file: all of it, or none. No agent is deleted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")

    def handle(self, *args: Any, **options: Any) -> None:
        tables, is_dry = agents_file.read(options["file"]), options["dry_run"]
        with transaction.atomic():
            lines = [line for name in tables for line in _apply(name, tables[name], is_dry)]
            transaction.set_rollback(is_dry)
        self.stdout.write("\n".join(lines or ["Nothing needs changing."]))
        if lines and is_dry:
            self.stdout.write("This was a dry run. Nothing was changed.")


def _apply(name: str, table: AgentTable, is_dry: bool) -> list[str]:
    agent = Agent.objects.filter(name=name).first() or Agent(name=name)
    before = _described(agent) if agent.pk else {}
    if not (agent.pk or table.owner):
        raise CommandError(f"agents.{name}.owner: A new agent needs one. Give a username.")
    _change(agent, table)
    after = _described(agent)
    if not before:
        lines = [f"+ {name}", *(f"    {key}: {value}" for key, value in after.items())]
        return lines if is_dry else [*lines, *_new_secrets(agent)]
    changed = [
        f"    {key}: {was} -> {after[key]}" for key, was in before.items() if was != after[key]
    ]
    return [f"~ {name}", *changed] if changed else []


def _change(agent: Agent, table: AgentTable) -> None:
    at = f"agents.{agent.name}"
    for key, find in (("owner", person), ("escalate_group", group)):
        if (given := getattr(table, key)) is not None:
            with _naming(f"{at}.{key}"):
                setattr(agent, key, find(given))
    for key in NUMBERS:
        if (given := getattr(table, key)) is not None:
            setattr(agent, key, given)
    if table.gates is not None:
        agent.gated_effects = "\n".join(table.gates)
    if table.approvers is not None and table.approver_groups is not None:
        agent.lost_an_approver = False
    with _naming(at):
        agent.full_clean()
    agent.save()
    for key, find in (("approvers", person), ("approver_groups", group)):
        if (given := getattr(table, key)) is not None:
            with _naming(f"{at}.{key}"):
                getattr(agent, key).set(map(find, given))
    if table.rules is not None:
        _set_rules(agent, table.rules)
    with _naming(at):
        policy.of_agent(agent).require_reachable()


def _set_rules(agent: Agent, tables: list[RuleTable]) -> None:
    """A rule that is as the file says is left alone, so that no approval is voided for it."""
    present, wanted = {str(rule): rule for rule in agent.rules.all()}, {}
    for number, table in enumerate(tables):
        with _naming(f"agents.{agent.name}.rules.{number}"):
            rule = Rule(agent=agent, **table.model_dump() | {"group": group(table.group)})
            rule.full_clean()
        wanted[str(rule)] = rule
    for sentence, rule in (present | wanted).items():
        if sentence not in wanted:
            rule.delete()
        elif sentence not in present:
            rule.save()


def _described(agent: Agent) -> dict[str, str]:
    lists = {
        "approvers": sorted(map(str, agent.approvers.all())),
        "approver_groups": sorted(map(str, agent.approver_groups.all())),
        "gates": agent.gated_effects.splitlines(),
        "rules": sorted(map(str, agent.rules.all())),
    }
    single = {key: str(getattr(agent, key) or "") for key in ("owner", *NUMBERS, "escalate_group")}
    described = single | {key: "; ".join(items) for key, items in lists.items()}
    return {key: value or "none" for key, value in described.items()}


def _new_secrets(agent: Agent) -> list[str]:
    return [
        "  Keep these now: they are not shown again.",
        f"    token: {tokens.issue(agent, Token.Kind.API)}",
        f"    hook_url: {tokens.hook_url(tokens.issue(agent, Token.Kind.HOOK))}",
    ]


@contextmanager
def _naming(key: str) -> Iterator[None]:
    try:
        yield
    except CommandError as error:
        raise CommandError(f"{key}: {error} Nothing was changed.") from None
    except ValidationError as error:
        field, why = next(iter(getattr(error, "message_dict", {"": error.messages}).items()))
        where = key if field in ("", NON_FIELD_ERRORS) else f"{key}.{field}"
        raise CommandError(f"{where}: {' '.join(why)} Nothing was changed.") from None
