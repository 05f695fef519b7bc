"""Chooses what a channel sends next: single messages, or a digest in place of a burst."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db.models import Min, QuerySet

from checkpoints.common import keys
from checkpoints.models import EventType
from checkpoints.models.history import DECISION_MADE
from notifications import transports
from notifications.delivery import outbox, stops
from notifications.models import Channel, Delivery
from notifications.rendering import messages, standing, wording
from notifications.rendering.standing import WAITING, Standing
from notifications.transports.base import Parcel, Stop, Transport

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
    standings: Mapping[int, Standing] = field(default_factory=dict)
    stop: Stop | None = None

    @property
    def is_digest(self) -> bool:
        return len(self.deliveries) > 1

    def parcel(self, channel: Channel) -> Parcel:
        first = self.deliveries[0]
        id = first.message_id
        if self.is_digest:
            id = f"msg_{keys.digest(*(delivery.id for delivery in self.deliveries))[:32]}"
            message = messages.digest([d.event for d in self.deliveries if d.event], self.standings)
        elif first.event and self.stop and first.event.type in (EventType.STOPPED, DECISION_MADE):
            message = replace(self.stop.message, type=first.event.type)
        elif first.event:
            message = messages.about(first.event, self.standings.get(first.event.pk, WAITING))
        else:
            message = messages.notice(**(first.notice or {}), at=first.created_at)
        return Parcel(id, channel, message, first.recipient, self.follows, self.stop)


def next_round(channel: Channel, now: datetime) -> list[Batch]:
    transport = transports.named(channel.kind)
    pending = channel.deliveries.filter(status=Delivery.Status.PENDING).select_related("event")
    due = pending.filter(~outbox.BEHIND_ANOTHER, due_at__lte=now)
    # Each message with a channel's own wording needs a sandbox.
    most = wording.SANDBOXES if channel.wording.strip() else LANES
    if transport.paced:
        waits = due.values_list("recipient").annotate(since=Min("due_at")).order_by("since")
        # An edit of one stop's message cannot go in a digest.
        told = pending.filter(event__type__in=channel.events) if transport.follow_ups else pending
        batches = [
            _for_reader(due.filter(recipient=to), told.filter(recipient=to))
            for to, _ in waits[: min(RECIPIENTS, most)]
        ]
    else:
        batches = [Batch([delivery]) for delivery in _next_in_turn(due, pending, most)]
    return [_as_things_stand(batch, transport) for batch in batches]


def _next_in_turn(
    due: QuerySet[Delivery], pending: QuerySet[Delivery], most: int
) -> list[Delivery]:
    # Asking whether each one is due is costly in a long queue, and its front is usually enough.
    front = pending.order_by(*IN_TURN).values("id")[:most]
    found = list(due.filter(id__in=front).order_by(*IN_TURN))
    return found if len(found) == most else list(due.order_by(*IN_TURN)[:most])


def _as_things_stand(batch: Batch, transport: Transport) -> Batch:
    """People are told what has happened since. A webhook gets each event as it was."""
    if transport.paced:
        events = [delivery.event for delivery in batch.deliveries if delivery.event]
        batch = replace(batch, standings=standing.of_events(events))
    if transport.follow_ups and not batch.is_digest:
        batch = replace(batch, stop=stops.of(batch.deliveries[0]))
    return batch


def _for_reader(due: QuerySet[Delivery], pending: QuerySet[Delivery]) -> Batch:
    first = due.order_by(*IN_TURN)[0]
    if first.event is None:
        return Batch([first])
    # Those that are backing off count too, or an outage would end in a flood.
    waiting = list(pending.exclude(event=None).order_by(*IN_TURN)[:LARGEST_DIGEST])
    if len(waiting) > BURST and first in waiting:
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
