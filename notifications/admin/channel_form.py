from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from checkpoints.models import EventType
from notifications import transports
from notifications.models import APPROVERS, Channel, default_events
from notifications.rendering import messages, wording
from notifications.transports.base import Transport

LONGEST_WORDING = 10_000
WORDING_HELP = (
    "Optional. A Jinja2 template for the text between the title and the link. "
    "If it fails, Runhold's own wording is sent. It can use: "
)


class ChannelForm(forms.ModelForm[Channel]):
    # Found before the form's transaction begins, because the sandbox is slow.
    wording_problem = ""

    kind = forms.ChoiceField(choices=lambda: [("", "Choose one"), *transports.choices()])
    # Not the model's field, so that the stored URL is never written into a page.
    new_target = forms.CharField(
        label="Send to",
        required=False,
        max_length=4000,
        widget=forms.TextInput({"class": "vLargeTextField", "autocomplete": "off"}),
        help_text="A webhook's URL, an ntfy topic's URL, a Slack app's channel, or email "
        f"addresses with commas between. For the last two, “{APPROVERS}” stands for whoever may "
        "resume the run. PagerDuty: https://events.pagerduty.com/v2/enqueue",
    )
    new_secret = forms.CharField(
        label="Secret",
        required=False,
        max_length=1000,
        widget=forms.PasswordInput({"class": "vLargeTextField", "autocomplete": "new-password"}),
        help_text="A Slack app's bot token, PagerDuty's integration key, or an ntfy token.",
    )
    events = forms.MultipleChoiceField(
        choices=EventType.choices, widget=forms.CheckboxSelectMultiple, initial=default_events
    )
    wording = forms.CharField(
        required=False,
        max_length=LONGEST_WORDING,
        widget=forms.Textarea({"rows": 5, "class": "vLargeTextField"}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            for name in {"new_target", "new_secret"} & set(self.fields):
                self.fields[name].help_text = "Blank keeps the present one."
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
            _require_the_right_kind(transport, given.get("new_target", ""))
            transport.prepare(channel)
        except ValidationError as error:
            self.add_error("new_target", error.messages)
        try:
            transport.prepare_secret(channel, given.get("new_secret", ""))
        except ValidationError as error:
            self.add_error("new_secret", error.messages)
        if self.wording_problem:
            self.add_error("wording", self.wording_problem)
        return super().clean()


def problem_with(source: str) -> str:
    return wording.word(messages.example(), "lines.txt.j2", source[:LONGEST_WORDING], str).problem


def _require_the_right_kind(transport: Transport, url: str) -> None:
    owner = transports.known_to_serve(url)
    # Discord takes Slack's format at a webhook's URL with this ending.
    if owner and owner is not transport and not url.endswith("/slack"):
        raise ValidationError(f"This URL is {owner.label}'s, and the kind is {transport.label}.")
