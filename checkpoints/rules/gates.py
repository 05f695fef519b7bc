"""Which effects begin only after an approval: those that a gate or a rule matches."""

from decimal import Decimal
from fnmatch import fnmatchcase
from glob import escape

from checkpoints.common import exact_json, invisible
from checkpoints.common.text import PLAIN_NUMBER
from checkpoints.models import Effect, Rule, Run


def is_gated(run: Run, effect: Effect, args: str | None) -> bool:
    if any(_names(gate, effect) for gate in run.agent.gates):
        return True
    return any(applies(rule, run, effect, args) for rule in run.agent.rules.all())


def applies(rule: Rule, run: Run, effect: Effect, args: str | None) -> bool:
    if not _names(rule.effect, effect):
        return False
    if rule.above is None:
        return True
    given = exact_json.loads(args or "null")
    value = given.get(rule.argument) if isinstance(given, dict) else None
    return not is_number(value, run) or Decimal(str(value)) > rule.above


def is_number(value: object, run: Run) -> bool:
    """A form can send nothing but text, so through the hook, digits are a number."""
    if isinstance(value, str):
        return run.via_hook and bool(PLAIN_NUMBER.fullmatch(value))
    return type(value) in (int, float, exact_json.Raw)


def _names(pattern: str, effect: Effect) -> bool:
    """* is the only wildcard. Letter case and invisible characters are no way round a gate."""
    literals = invisible.plain(pattern).casefold().split("*")
    wildcard = "*".join(map(escape, literals))
    names = filter(None, [effect.name, effect.tool])
    return any(fnmatchcase(invisible.plain(name).casefold(), wildcard) for name in names)
