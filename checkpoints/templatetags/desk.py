from datetime import datetime

from django import template
from django.utils.html import format_html

from checkpoints.admin import values
from checkpoints.common import clock, text
from checkpoints.models import Checkpoint, Reason, Run
from checkpoints.rules import policy

_OUR_REASONS = (Reason.IDLE_TIMEOUT, Reason.NO_PROGRESS, Reason.EFFECT_CONFLICT, Reason.MANUAL)

register = template.Library()

register.filter("visible", values.visible)
register.filter("duration", text.duration)
register.filter("person", policy.label)
register.filter("moment", text.local_time)


@register.filter
def relative(moment: datetime) -> str:
    """As in "3 minutes ago" or "in 2 hours", with the exact time behind it."""
    seconds = (clock.estimate() - moment).total_seconds()
    words = f"{text.duration(seconds)} ago" if seconds >= 0 else f"in {text.duration(-seconds)}"
    exact = text.local_time(moment)
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def is_set_aside(checkpoint: Checkpoint, run: Run) -> bool:
    return any(first <= checkpoint.seq <= last for first, last in run.set_aside)


@register.filter
def reason_label(reason: str) -> str:
    return Reason(reason).label


@register.filter
def is_agents_own(reason: str) -> bool:
    """Whether the stop's detail is the agent's words, and not Runhold's or a person's."""
    return reason not in _OUR_REASONS
