"""Chooses what a channel sends next: single messages, or a digest in place of a burst."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Min, QuerySet

from checkpoints.common import keys
from checkpoints.models import EventType
from notifications import transports
from notifications.models import Channel, Delivery
from notifications.rendering import messages
from notifications.transports.base import Parcel

# A channel's share of the senders: this many calls at once.
LANES = 32
# Mail servers allow few connections from one client.
RECIPIENTS = 8
BURST = 5
LARGEST_DIGEST = 2000
# Deliveries that fall due in the same instant go in the order of their events.
IN_TURN = ("due_at", "event_id")


@dataclass(frozen=True)
class Batch:
    """The deliveries that one message settles."""

    deliveries: list[Delivery]
    follows: str | None = None

    @property
    def is_digest(self) -> bool:
        return len(self.deliveries) > 1

    def parcel(self, channel: Channel) -> Parcel:
        first = self.deliveries[0]
        id = first.message_id
        if self.is_digest:
            id = f"msg_{keys.digest(*(delivery.id for delivery in self.deliveries))[:32]}"
            message = messages.digest([d.event for d in self.deliveries if d.event])
        elif first.event:
            message = messages.about(first.event)
        else:
            message = messages.notice(**(first.notice or {}), at=first.created_at)
        return Parcel(id, channel, message, first.recipient, self.follows)


def next_round(channel: Channel, now: datetime) -> list[Batch]:
    pending = channel.deliveries.filter(status=Delivery.Status.PENDING).select_related("event")
    due = pending.filter(due_at__lte=now)
    if not transports.named(channel.kind).paced:
        return _one_for_each_run(list(due.order_by(*IN_TURN)[:LANES]))
    longest_waiting = due.values_list("recipient").annotate(since=Min("due_at")).order_by("since")
    return [
        _for_reader(pending.filter(recipient=to), now) for to, _ in longest_waiting[:RECIPIENTS]
    ]


def _one_for_each_run(deliveries: list[Delivery]) -> list[Batch]:
    """A round's calls race each other, and a run's events should arrive in order."""
    first: dict[object, Delivery] = {}
    for delivery in deliveries:
        first.setdefault(delivery.event.run_id if delivery.event else delivery.id, delivery)
    return [Batch([delivery]) for delivery in first.values()]


def _for_reader(pending: QuerySet[Delivery], now: datetime) -> Batch:
    first = pending.filter(due_at__lte=now).order_by(*IN_TURN)[0]
    if first.event is None:
        return Batch([first])
    # Those that are backing off count too, or an outage would end in a flood.
    waiting = list(pending.exclude(event=None).order_by(*IN_TURN)[:LARGEST_DIGEST])
    if len(waiting) > BURST:
        return Batch(sorted(waiting, key=lambda delivery: delivery.id))
    earlier = Delivery.objects.filter(
        recipient=first.recipient,
        channel=first.channel_id,
        event__run=first.event.run_id,
        event__type=EventType.STOPPED,
        event__seq__lt=first.event.seq,
    )
    opening = earlier.order_by("id").first() if first.recipient else None
    return Batch([first], follows=opening.message_id if opening else None)
