from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from checkpoints.models import EventType
from notifications import transports
from notifications.models import APPROVERS, Channel
from notifications.rendering import messages

WORDING_HELP = (
    "Optional. A Jinja2 template for the text between the title and the link. "
    "If it fails, Runhold's own wording is sent. It can use: "
)


class ChannelForm(forms.ModelForm[Channel]):
    kind = forms.ChoiceField(choices=transports.choices)
    # Not the model's field, so that the stored URL is never written into a page.
    new_target = forms.CharField(
        label="Send to",
        required=False,
        max_length=4000,
        widget=forms.TextInput({"class": "vLargeTextField", "autocomplete": "off"}),
        help_text="The webhook's URL. For email: addresses with commas between, or "
        f"“{APPROVERS}” for whoever may resume the run. Blank keeps the present one.",
    )
    events = forms.MultipleChoiceField(
        choices=EventType.choices, widget=forms.CheckboxSelectMultiple
    )
    wording = forms.CharField(
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 5, "class": "vLargeTextField"}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "wording" in self.fields:
            names = ["type", "title", "lines", *messages.example().data]
            self.fields["wording"].help_text = WORDING_HELP + ", ".join(names) + "."

    def clean(self) -> dict[str, Any] | None:
        given, channel = self.cleaned_data, self.instance
        if not (kind := channel.kind if channel.pk else given.get("kind")):
            return given
        transport = transports.named(kind)
        channel.target = given.get("new_target") or channel.target
        try:
            transport.prepare(channel)
        except ValidationError as error:
            self.add_error("new_target", error.messages)
        if problem := transport.word(messages.example(), given.get("wording", "")).problem:
            self.add_error("wording", problem)
        return super().clean()
