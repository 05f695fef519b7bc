"""The part of the review form that differs from run to run: a field for each thing to decide."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django import forms

from checkpoints.admin import values
from checkpoints.admin.typed_values import EditField, NumberField, TextField, as_posted, as_typed
from checkpoints.common import exact_json, limits
from checkpoints.models import Effect, Run
from checkpoints.rules import gates
from checkpoints.rules.choices import Choices
from checkpoints.schemas import Question
from checkpoints.selectors.seen import Seen, SeenEffect

ALLOW, DENY = "allow", "deny"
SAME, NEW = "same", "new"
YES_NO = {"yes": True, "no": False}
VERDICTS = [
    (Effect.Verdict.HAPPENED, "It happened, and must not repeat. This is final"),
    (Effect.Verdict.DID_NOT_HAPPEN, "It did not happen, and may run again"),
]


class ChoicesForm(forms.Form):
    """A field that was not posted keeps the value that the agent's proposal gives it."""

    def __init__(
        self,
        run: Run,
        seen: Seen,
        posted: Mapping[str, str] | None = None,
        *,
        approving: bool = True,
    ) -> None:
        super().__init__(None if posted is None else {})
        self.run, self.seen, self.approving = run, seen, approving
        # For each proposal, the field of each editable argument.
        self.edit_fields: dict[str, dict[str, str]] = {}
        for effect in seen.open_to_verdict:
            self._add_verdict(effect)
        if approving:
            for proposal in seen.proposals:
                self._add_proposal(proposal)
            for number, question in enumerate(seen.questions):
                self.fields[f"answer-{_slug(question.id, number)}"] = _answer_field(question)
        if posted is not None:
            proposed = {name: field.initial for name, field in self.fields.items()}
            self.data = proposed | dict(posted.items())

    def _add_verdict(self, effect: SeenEffect) -> None:
        name, must_settle = values.visible(effect.name), effect.status == Effect.Status.IN_DOUBT
        self.fields[f"verdict-{effect.pk}"] = _radios(
            f"Did {name} happen?",
            VERDICTS,
            f"Say whether {name} happened.",
            required=self.approving and must_settle,
        )
        self.fields[f"reference-{effect.pk}"] = TextField(
            label="If it happened: its reference at the outside service (optional)",
            max_length=limits.NAME,
        )

    def _add_proposal(self, proposal: SeenEffect) -> None:
        name = values.visible(proposal.name)
        if proposal.may_repeat:
            self._add_repeat(proposal)
        args = exact_json.loads(proposal.args or "{}")
        self.edit_fields[proposal.name] = {}
        for number, argument in enumerate(proposal.editable):
            # An edit keeps the value's type, and null has only the one value.
            if (value := args[argument]) is not None:
                field = f"edit-{proposal.pk}-{_slug(argument, number)}"
                is_number = gates.is_number(value, self.run)
                self.fields[field] = EditField(argument, value, is_number=is_number)
                self.edit_fields[proposal.name][argument] = field
        self.fields[f"proposal-{proposal.pk}"] = _radios(
            f"May {name} go ahead?", [(ALLOW, "Allow"), (DENY, "Deny")], "Allow or deny this."
        )
        self.fields[f"proposal-{proposal.pk}"].initial = ALLOW

    def _add_repeat(self, proposal: SeenEffect) -> None:
        self.fields[f"repeat-{proposal.pk}"] = _radios(
            "Is the agent asking for the same thing again?",
            [(SAME, "The same: do not do it again"), (NEW, "New: do this as well")],
            required=False,
        )
        if len(proposal.may_repeat) > 1:
            earlier = [(str(n), values.visible(name)) for n, name in enumerate(proposal.may_repeat)]
            self.fields[f"earlier-{proposal.pk}"] = _radios(
                "If it is the same: as which one?", earlier, required=False
            )
        self.fields[f"known-{proposal.pk}"] = forms.BooleanField(
            label="The model knows of these earlier calls, so do not ask about them again",
            required=False,
        )

    def start_from(self, choices: Choices) -> None:
        """Fill in what the approvers before this one chose. Verdicts are each person's own."""
        for effect in self.seen.open_to_verdict:
            self.initial[f"reference-{effect.pk}"] = choices.references.get(effect.name)
        for proposal in self.seen.proposals:
            name, pk = proposal.name, proposal.pk
            self.initial[f"proposal-{pk}"] = DENY if name in choices.denied else ALLOW
            for argument, value in choices.edits.get(name, {}).items():
                self.initial[self.edit_fields[name][argument]] = as_typed(value)
            if earlier := choices.repeats.get(name):
                self.initial[f"repeat-{pk}"] = SAME
                self.initial[f"earlier-{pk}"] = str(proposal.may_repeat.index(earlier))
            elif name in choices.repeats:
                self.initial[f"repeat-{pk}"] = NEW
            self.initial[f"known-{pk}"] = set(proposal.may_repeat) <= set(choices.known_to_model)
        for question, field in self.answer_fields():
            answer = choices.answers.get(question.id, "")
            words = {value: word for word, value in YES_NO.items()}
            self.initial[field] = words[answer] if isinstance(answer, bool) else str(answer)

    def answer_fields(self) -> Iterator[tuple[Question, str]]:
        for number, question in enumerate(self.seen.questions if self.approving else []):
            yield question, f"answer-{_slug(question.id, number)}"

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        decided = (name for name in self.data if name.startswith(("verdict-", "edit-")))
        if self.approving and any(self.data[name] and name not in self.fields for name in decided):
            self.add_error(None, "The form has a verdict or an edit that this run does not take.")
        for proposal in self.seen.proposals if self.approving else []:
            repeat = given.get(f"repeat-{proposal.pk}")
            is_denied = given.get(f"proposal-{proposal.pk}") == DENY
            if is_denied or repeat == SAME:
                # It will not begin, so its values do not matter.
                for field in self.edit_fields[proposal.name].values():
                    self.errors.pop(field, None)
                    given[field] = None
            if repeat == "" and not is_denied:
                self.add_error(f"repeat-{proposal.pk}", "Say whether this is the same, or new.")
            if repeat == SAME and given.get(f"earlier-{proposal.pk}") == "":
                self.add_error(f"earlier-{proposal.pk}", "Choose the call that it is the same as.")
        return given

    def verdicts(self) -> dict[str, str]:
        verdicts = {}
        for effect in self.seen.open_to_verdict:
            verdict = self.cleaned_data[f"verdict-{effect.pk}"]
            # Letting an earlier "did not happen" stand is no new verdict.
            stands = effect.is_correctable and verdict == Effect.Verdict.DID_NOT_HAPPEN
            if verdict and not stands:
                verdicts[effect.name] = verdict
        return verdicts

    def choices(self) -> Choices:
        choices, given = Choices(), self.cleaned_data
        for effect in self.seen.open_to_verdict:
            if reference := given[f"reference-{effect.pk}"]:
                choices.references[effect.name] = reference
        for proposal in self.seen.proposals if self.approving else []:
            self._read_proposal(proposal, choices)
        for question, field in self.answer_fields():
            answer = given[field]
            choices.answers[question.id] = YES_NO[answer] if question.kind == "yes_no" else answer
        return choices

    def _read_proposal(self, proposal: SeenEffect, choices: Choices) -> None:
        name, pk, given = proposal.name, proposal.pk, self.cleaned_data
        if given[f"proposal-{pk}"] == DENY:
            choices.denied.append(name)
        for argument, field in self.edit_fields[name].items():
            if given[field] is not None:
                choices.edits.setdefault(name, {})[argument] = given[field]
        if given.get(f"repeat-{pk}") == SAME:
            choices.repeats[name] = proposal.may_repeat[int(given.get(f"earlier-{pk}", 0))]
        elif given.get(f"repeat-{pk}") == NEW:
            choices.repeats[name] = None
        if given.get(f"known-{pk}"):
            choices.known_to_model.extend(proposal.may_repeat)


class _OptionField(forms.ChoiceField):
    def to_python(self, value: Any) -> str:
        """Gives the option as the agent spelt it, whatever a browser did to its line ends."""
        posted = as_posted(value or "")
        options: Any = self.choices
        return next((str(option) for option, _ in options if as_posted(option) == posted), posted)


def _radios(
    label: str, options: list[Any], missing: str = "Choose one.", *, required: bool = True
) -> forms.Field:
    return _OptionField(
        label=label,
        choices=options,
        required=required,
        widget=forms.RadioSelect,
        error_messages={"required": missing, "invalid_choice": "Choose one of these."},
    )


def _answer_field(question: Question) -> forms.Field:
    label, missing = values.visible(question.text), "Answer this before you approve."
    if question.kind == "choice":
        return _radios(label, [(each, values.visible(each)) for each in question.options], missing)
    if question.kind == "yes_no":
        return _radios(label, [(word, word.title()) for word in YES_NO], missing)
    if question.kind == "number":
        return NumberField(label=label, error_messages={"required": missing})
    widget = forms.Textarea({"rows": 2})
    return TextField(
        label=label, required=True, widget=widget, error_messages={"required": missing}
    )


def _slug(name: str, number: int) -> str:
    """An agent's name for something, if that is fit to be part of a field's name."""
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,40}", name) else str(number)
