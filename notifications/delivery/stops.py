"""Finds the stop that a delivery belongs to, for transports that keep one message up to date."""

from dataclasses import replace

from checkpoints.common import clock
from checkpoints.common.text import listed
from checkpoints.models import EventType, Status
from checkpoints.rules import policy, quorum
from notifications.models import Delivery
from notifications.rendering import messages, standing
from notifications.transports.base import Stop


def of(delivery: Delivery) -> Stop | None:
    if (event := delivery.event) is None or (run := event.run) is None:
        return None
    stops = run.events.filter(type=EventType.STOPPED, seq__lte=event.seq)
    if (stop := stops.order_by("seq").last()) is None:
        return None
    now, approvers = standing.of_events([stop])[stop.pk], []
    waits = not now.ending and run.status == Status.STOPPED
    if waits:
        tally = quorum.tally(run, policy.of_run(run), clock.now())
        approvers = [p.email for p in tally.policy.people if p.email and not tally.of_person(p.pk)]
        if names := [approval.name for approval in tally.approvals]:
            now = replace(
                now, sentence=f"{len(names)} of {tally.needed} approved: {listed(names)}."
            )
    posted = Delivery.objects.filter(
        event__run=run,
        event__seq__range=(stop.seq, event.seq),
        channel=delivery.channel_id,
        recipient=delivery.recipient,
    ).exclude(reference="")
    reference = posted.order_by("event__seq").values_list("reference", flat=True).last()
    message = messages.about(stop, now)
    return Stop(f"runhold-{run.id}-{stop.seq}", message, waits, approvers, reference or "")
