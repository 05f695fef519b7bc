"""A run's ledger as the review page and a decision's page show it."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.forms import BoundField
from django.urls import reverse

from checkpoints.admin import sentences, values
from checkpoints.admin.choices_form import ChoicesForm
from checkpoints.admin.values import Text, Value
from checkpoints.common import exact_json
from checkpoints.models import Decision, Effect
from checkpoints.rules.choices import Choices
from checkpoints.selectors.seen import Seen, SeenEffect

Status = Effect.Status


@dataclass(frozen=True)
class Edit:
    was: Text
    to: Text


@dataclass(frozen=True)
class Answer:
    question: str
    field: BoundField | None
    given: str | None


class Ledger:
    """With a `form`, things are open to choice. With a `decision`, its choices are shown."""

    def __init__(
        self,
        run_id: UUID,
        seen: Seen,
        form: ChoicesForm | None = None,
        decision: Decision | None = None,
        number: int | None = None,
    ) -> None:
        self.run_id, self.seen, self.form = run_id, seen, form
        # On a decision's own page: that decision's number.
        self.number = number
        self.choices = Choices.of(decision)
        self.verdicts = decision.verdicts_by_effect if decision else {}
        self.is_approval = decision is not None and decision.kind == Decision.Kind.APPROVE
        self.by_name = {effect.name: Entry(effect, run_id, self) for effect in seen.effects}
        entries = self.by_name.values()
        self.in_doubt = self._with(Status.IN_DOUBT)
        self.proposed = self._with(Status.PROPOSED)
        self.begun = self._with(Status.BEGUN)
        self.done = self._with(Status.DONE)
        self.not_allowed = self._with(Status.DENIED, Status.REPEAT)
        self.asked_again = [entry for entry in self.done if entry.effect.other_args is not None]
        self.correctable = [entry for entry in entries if entry.effect.is_correctable]
        self.failed = [entry for entry in self._with(Status.FAILED) if not entry.effect.verdict]
        self.not_carried_out = [entry for entry in entries if entry.effect.was_not_carried_out]
        # As pairs: in a template, an effect named `items` would stand in for the method.
        self.unrecorded = list(seen.unrecorded.items())

    def _with(self, *statuses: str) -> list["Entry"]:
        return [entry for entry in self.by_name.values() if entry.effect.status in statuses]

    def fields(self, *names: str) -> list[BoundField]:
        form = self.form
        return [form[name] for name in names if name in form.fields] if form is not None else []

    @property
    def answers(self) -> list[Answer]:
        if self.form is not None and self.form.approving:
            return [Answer(q.text, self.form[name], None) for q, name in self.form.answer_fields()]
        given = {id: sentences.answer(value) for id, value in self.choices.answers.items()}
        return [Answer(each.text, None, given.get(each.id)) for each in self.seen.questions]


@dataclass(frozen=True)
class Entry:
    """An effect, with its JSON ready to show. Only one in a ledger has fields and choices."""

    effect: SeenEffect
    run_id: UUID
    ledger: Ledger | None = None

    @cached_property
    def args(self) -> Value | None:
        return values.shown(self.effect.args, self._url("args"))

    @cached_property
    def other_args(self) -> Value | None:
        return values.shown(self.effect.other_args, self._url("other_args"))

    @cached_property
    def result(self) -> Value | None:
        return values.start_shown(self.effect.result_start, self._url("result"))

    def _url(self, field: str) -> str:
        if self.ledger and self.ledger.number and field != "result":
            place = [self.run_id, self.ledger.number, self.effect.pk, field]
            return reverse("admin:checkpoints_run_value_as_seen", args=place)
        return values.url_of(self.run_id, "effect", self.effect.pk, field)

    @property
    def earlier_edits(self) -> list[Edit]:
        """Those that an approval made, and that are in the arguments by now."""
        if self.effect.proposed_args is None:
            return []
        return _edits(self.effect.proposed_args, exact_json.loads(self.effect.args or "{}"))

    @property
    def chosen_edits(self) -> list[Edit]:
        edits = self.ledger.choices.edits.get(self.effect.name) if self.ledger else None
        return _edits(self.effect.args or "{}", edits) if edits else []

    @property
    def chosen_for_proposal(self) -> str:
        if not (self.ledger and self.ledger.is_approval):
            return ""
        return sentences.choice_on(self.effect.name, self.ledger.choices)

    @property
    def chosen_verdict(self) -> str:
        name = self.effect.name
        if not (self.ledger and name in self.ledger.verdicts):
            return ""
        return sentences.verdict(
            self.ledger.verdicts[name], self.ledger.choices.references.get(name)
        )

    @property
    def earlier_calls(self) -> list["Entry"]:
        known = self.ledger.by_name if self.ledger else {}
        return [known[name] for name in self.effect.may_repeat if name in known]

    @property
    def verdict_fields(self) -> list[BoundField]:
        pk = self.effect.pk
        return self.ledger.fields(f"verdict-{pk}", f"reference-{pk}") if self.ledger else []

    @property
    def proposal_fields(self) -> list[BoundField]:
        if not self.ledger or self.ledger.form is None:
            return []
        pk, edits = self.effect.pk, self.ledger.form.edit_fields.get(self.effect.name, {})
        repeat = [f"repeat-{pk}", f"earlier-{pk}", f"known-{pk}"]
        return self.ledger.fields(*repeat, *edits.values(), f"proposal-{pk}")


def _edits(before: str, after: dict[str, object]) -> list[Edit]:
    old = exact_json.loads(before)
    return [
        Edit(values.bounded(values.readable(old[name]), name), values.bounded(values.readable(new)))
        for name, new in after.items()
        if not exact_json.same(exact_json.dumps(old[name]), exact_json.dumps(new))
    ]
