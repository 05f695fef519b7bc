"""Form fields that turn what a person types into a JSON value of a given type."""

import re
from decimal import Decimal
from typing import Any

from django import forms

from checkpoints.admin import values
from checkpoints.common import exact_json, limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import storable

_NUMBER = re.compile(r"[+-]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})([eE][+-]?[0-9]{1,2})?")
# In much of the world, 1.500 is fifteen hundred.
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{2}0")


def as_posted(text: str) -> str:
    """Text as it compares after a trip through a browser, which changes its line ends."""
    return re.sub(r"\r\n?", "\n", storable(text))


class TextField(forms.CharField):
    def __init__(self, *, required: bool = False, **options: Any) -> None:
        super().__init__(required=required, **{"max_length": limits.DETAIL, **options})

    def to_python(self, value: Any) -> str:
        return as_posted(super().to_python(value) or "")


class NumberField(forms.Field):
    """Gives the number as JSON, so that no digit is lost to a float."""

    widget = forms.TextInput({"inputmode": "decimal"})

    def to_python(self, value: Any) -> exact_json.Raw | None:
        typed = (value or "").strip().replace("\u2212", "-")
        if not typed:
            return None
        if not _NUMBER.fullmatch(typed):
            raise forms.ValidationError(
                "Give a number in digits, with a point for decimals and no commas: 1250.50."
            )
        if _MAY_BE_THOUSANDS.fullmatch(typed):
            thousands, decimals = typed.replace(".", ""), typed.rstrip("0").rstrip(".")
            raise forms.ValidationError(
                f"Write {thousands} or {decimals}: {typed} may mean either."
            )
        return exact_json.Raw(f"{Decimal(typed):f}")


class EditField(forms.Field):
    """An editable argument. It gives None if that was left as it is, and else the new value."""

    def __init__(self, name: str, original: object, *, is_number: bool) -> None:
        self.original, self.is_number = original, is_number
        widget: forms.Widget = forms.TextInput()
        text = as_typed(original)
        if is_number:
            widget = NumberField.widget
        elif isinstance(original, bool):
            widget = forms.Select(choices=[("true", "true"), ("false", "false")])
        elif len(text) > 60 or "\n" in text or isinstance(original, dict | list):
            widget = forms.Textarea({"rows": 5})
        self.shown = values.visible(text)
        super().__init__(label=values.visible(name), initial=text, widget=widget, required=False)

    def clean(self, value: Any) -> object:
        typed = as_posted(value or "")
        # A phone's keyboard adds spaces.
        if self.initial == self.initial.strip():
            typed = typed.strip()
        if typed == self.initial:
            return None
        edited = self._read(typed)
        unchanged = exact_json.same(exact_json.dumps(edited), exact_json.dumps(self.original))
        return None if unchanged else edited

    def _read(self, typed: str) -> object:
        if self.is_number:
            number = NumberField(error_messages={"required": "Give a number."}).clean(typed)
            return str(number) if isinstance(self.original, str) else number
        if isinstance(self.original, str):
            return typed
        kind = {bool: "true or false", list: "a JSON list", dict: "a JSON object"}
        problem = forms.ValidationError(f"This must stay {kind[type(self.original)]}.")
        try:
            edited = exact_json.loads(typed)
        except Refusal:
            raise problem from None
        if type(edited) is not type(self.original) or exact_json.too_deep([edited]):
            raise problem
        return edited


def as_typed(value: object) -> str:
    return as_posted(value if isinstance(value, str) else values.readable(value))
