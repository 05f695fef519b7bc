"""What a person chose, in words."""

from collections.abc import Iterator

from checkpoints.admin import values
from checkpoints.common import exact_json
from checkpoints.common.text import cut, listed
from checkpoints.models import Decision, Effect
from checkpoints.rules.choices import Choices
from checkpoints.selectors.seen import Seen

Kind = Decision.Kind

MOST_LINES = 10
DID: dict[str, str] = {
    Kind.APPROVE: "approved",
    Kind.REJECT: "rejected the run",
    Kind.REVOKE: "revoked the approval",
    Kind.STOP: "stopped the run",
    Kind.REOPEN: "reopened the run",
    Kind.RESCHEDULE: "changed the not-before time",
}


def named(name: object) -> str:
    return f"“{cut(str(name), 80, '…')}”"


def brief(value: object) -> str:
    """As in "amount 500, to Zoë"."""
    if isinstance(value, dict) and value:
        return listed([f"{cut(name, 40, '…')} {_short(item)}" for name, item in value.items()], 6)
    return _short(value)


def _short(value: object) -> str:
    return cut(" ".join(values.readable(value)[:400].split("\n")), 80, "…")


def with_args(name: str, args: object) -> str:
    return named(name) if args is None else f"{named(name)} ({brief(args)})"


def answer(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return str(value)


def verdict(given: str, reference: str | None) -> str:
    words = "It happened" if given == Effect.Verdict.HAPPENED else "It did not happen"
    return f"{words}, reference {reference}" if reference else words


def choice_on(name: str, choices: Choices) -> str:
    if earlier := choices.repeats.get(name):
        return f"The same as {named(earlier)}"
    if name in choices.denied:
        return "Denied"
    words = "Allowed as new" if name in choices.repeats else "Allowed"
    return f"{words}, with edits" if name in choices.edits else words


def of_decision(decision: Decision) -> list[str]:
    """Each choice, with the values that it was made on."""
    lines = list(_choices(decision))
    if len(lines) > MOST_LINES:
        return [*lines[:MOST_LINES], f"And {len(lines) - MOST_LINES:,} more"]
    return lines


def _choices(decision: Decision) -> Iterator[str]:
    choices, seen = Choices.of(decision), Seen.kept_by(decision)
    args = {each.name: each.args for each in seen.effects} if seen else {}

    def args_of(name: str) -> dict[str, object]:
        return exact_json.loads(args.get(name) or "null")  # type: ignore[no-any-return]

    for name, given in decision.verdicts_by_effect.items():
        yield f"{with_args(name, args_of(name))}: {verdict(given, choices.references.get(name))}"
    if seen and decision.kind == Kind.APPROVE:
        for name in (proposal.name for proposal in seen.proposals):
            was = args_of(name)
            yield f"{with_args(name, was)}: {choice_on(name, choices)}"
            for argument, value in choices.edits.get(name, {}).items():
                yield f"Changed {argument} from {_short(was[argument])} to {_short(value)}"
        for question in seen.questions:
            yield f"{named(question.text)} {_short(answer(choices.answers[question.id]))}"
    if decision.resume_from:
        yield f"From checkpoint {decision.resume_from}"
