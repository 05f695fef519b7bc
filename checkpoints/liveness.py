"""Proof that Runhold's own parts are running."""

from datetime import timedelta

from django.db import transaction

from checkpoints.common import clock
from checkpoints.models import Pulse

SWEEP, WEB = "sweep", "web"
# A web process beats this in place of WEB while it is up but cannot take agents' heartbeats.
UNHEARD = "unheard"

# A part beats every second. A longer pause than this is an outage of ours.
GAP = timedelta(seconds=3)


@transaction.atomic
def beat(name: str) -> Pulse:
    first = clock.now()
    pulse, _ = Pulse.objects.select_for_update().get_or_create(
        name=name, defaults={"at": first, "back_at": first}
    )
    now = clock.now()
    # A step of the clock, either way, counts as an outage.
    if not timedelta(0) <= now - pulse.at <= GAP:
        pulse.back_at = now
    pulse.at = now
    pulse.save(force_update=True)
    return pulse


def age(name: str) -> timedelta | None:
    """How long ago the part last beat, or None if it never has. Negative after a step back."""
    pulse = Pulse.objects.filter(name=name).first()
    return clock.now() - pulse.at if pulse else None
