from datetime import datetime

from django import template
from django.utils import formats, timezone
from django.utils.html import format_html

from checkpoints.admin import values
from checkpoints.common import clock, text
from checkpoints.rules import policy

register = template.Library()

register.filter("visible", values.visible)
register.filter("duration", text.duration)
register.filter("person", policy.label)


@register.filter
def relative(moment: datetime) -> str:
    """As in "3 minutes ago" or "in 2 hours", with the exact time behind it."""
    seconds = (clock.estimate() - moment).total_seconds()
    words = f"{text.duration(seconds)} ago" if seconds >= 0 else f"in {text.duration(-seconds)}"
    exact = formats.date_format(timezone.localtime(moment), "DATETIME_FORMAT")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)
