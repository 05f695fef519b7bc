"""What a person enters with an approval, beyond the verdicts, and what it does to the ledger."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import UUID

from checkpoints.common import exact_json
from checkpoints.models import Decision, Effect, Run, Status


@dataclass(frozen=True)
class Choices:
    """Effects are given by name. With nothing chosen, every proposal is allowed as it stands."""

    denied: list[str] = field(default_factory=list)
    # For each effect, the new value of each argument that was changed.
    edits: dict[str, dict[str, Any]] = field(default_factory=dict)
    # For each possible repeat, the earlier effect that it is, or None if it is new.
    repeats: dict[str, str | None] = field(default_factory=dict)
    known_to_model: list[str] = field(default_factory=list)
    references: dict[str, str] = field(default_factory=dict)
    answers: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, decision: Decision | None) -> Self:
        if decision is None or not decision.choices:
            return cls()
        return cls(**exact_json.loads(decision.choices))

    def stored(self) -> str:
        made = {name: value for name, value in vars(self).items() if value}
        return exact_json.dumps(made) if made else ""

    def allows(self, name: str) -> bool:
        return name not in self.denied and not self.repeats.get(name)

    def args_of(self, effect: Effect) -> str | None:
        if effect.name not in self.edits:
            return effect.args
        return exact_json.dumps(exact_json.loads(effect.args or "{}") | self.edits[effect.name])

    def apply(self, effect: Effect) -> None:
        """Make one effect what the approval says. The caller saves it, or only shows it."""
        if effect.name in self.known_to_model:
            effect.known_to_model = True
        if effect.status != Effect.Status.PROPOSED:
            return
        effect.approved, effect.may_repeat = self.allows(effect.name), []
        if self.repeats.get(effect.name):
            effect.status, effect.same_as = Effect.Status.REPEAT, self.repeats[effect.name]
        elif effect.name in self.denied:
            effect.status = Effect.Status.DENIED
        elif effect.name in self.edits:
            effect.proposed_args = effect.proposed_args or effect.args
            effect.args = self.args_of(effect)


def approvals_of(runs: Sequence[Run]) -> dict[UUID, list[Decision]]:
    """The approvals that were given for each run as it stands, oldest first."""
    held = [run for run in runs if run.status in (Status.STOPPED, Status.APPROVED)]
    revisions = {run.id: run.reviewed_revision or run.revision for run in held}
    approvals = Decision.objects.defer("seen").filter(
        run__in=list(revisions), kind=Decision.Kind.APPROVE, revision__in=set(revisions.values())
    )
    given = defaultdict(list)
    for approval in approvals:
        if approval.revision == revisions[approval.run_id]:
            given[approval.run_id].append(approval)
    return given


def latest_choices(runs: Sequence[Run]) -> dict[UUID, Choices]:
    """Every approval that counts agrees with the latest, so its choices are the ones in force."""
    given = approvals_of(runs)
    return {run.id: Choices.of(given[run.id][-1] if given[run.id] else None) for run in runs}
