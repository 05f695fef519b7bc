"""From events to deliveries. The event row is the outbox, committed with the change itself."""

import logging
from collections.abc import Sequence
from datetime import datetime

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Exists, OuterRef, QuerySet

from checkpoints.models import Event, EventType
from notifications.delivery.routing import Router
from notifications.models import NEEDS_A_PERSON, Channel, Delivery

logger = logging.getLogger(__name__)

BATCH = 200
CHASERS = [EventType.REMINDER, EventType.ESCALATED, EventType.UNCLAIMED]
DECIDED = [EventType.APPROVED, EventType.REJECTED, EventType.RESUMED, EventType.LAPSED]


def fan_out() -> None:
    """Turn every pending event into its deliveries. Safe to run twice at once."""
    ids = list(Event.objects.filter(pending=True).order_by("id").values_list("id", flat=True))
    for start in range(0, len(ids), BATCH):
        _fan_out(ids[start : start + BATCH])
    # A channel can be switched off while deliveries are being made for it.
    off = Channel.objects.filter(enabled=False).values("pk")
    if stranded := list(Delivery.objects.filter(status=Delivery.Status.PENDING, channel__in=off)):
        give_up(stranded)


def due(now: datetime) -> QuerySet[Delivery]:
    """The deliveries that a sender could have taken by `now`."""
    waiting = Delivery.objects.filter(status=Delivery.Status.PENDING, due_at__lte=now)
    return waiting.filter(channel__enabled=True, channel__ready_at__lte=now)


@transaction.atomic
def give_up(failed: Sequence[Delivery]) -> None:
    """Mark these failed. If nobody else will hear of their events, mail those who must act."""
    pending = Delivery.objects.filter(status=Delivery.Status.PENDING)
    pending.filter(id__in=[d.id for d in failed]).update(status=Delivery.Status.FAILED)
    # Locked, or two channels that fail together would each count on the other.
    theirs = Event.objects.filter(id__in=[d.event_id for d in failed], type__in=NEEDS_A_PERSON)
    ids = list(theirs.order_by("id").select_for_update(no_key=True).values_list("id", flat=True))
    heard = Delivery.objects.filter(event=OuterRef("pk")).exclude(status=Delivery.Status.FAILED)
    heard = heard.exclude(channel__origin=Channel.Origin.SUBSCRIPTION)
    if events := list(_events().filter(~Exists(heard), ~_moved_on("run", "seq"), id__in=ids)):
        router = Router(events)
        deliveries = [delivery for event in events for delivery in router.fallback(event)]
        Delivery.objects.bulk_create(deliveries, ignore_conflicts=True)


def _events() -> QuerySet[Event]:
    return Event.objects.select_related("run__agent").defer("data", "run__goal", "run__detail")


def _fan_out(ids: list[int]) -> None:
    try:
        with transaction.atomic():
            # A flag on each event, and not a cursor, which would skip one that commits late.
            pending = _events().filter(id__in=ids, pending=True).order_by("id")
            events = list(pending.select_for_update(of=["self"], skip_locked=True, no_key=True))
            router = Router(events)
            Delivery.objects.bulk_create(d for event in events for d in router.deliveries(event))
            Event.objects.filter(id__in=[event.pk for event in events]).update(pending=False)
            _drop_stale_chasers(events)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        if len(ids) == 1:
            logger.exception("Event %s could not be turned into deliveries.", ids[0])
            return
        for id in ids:
            _fan_out([id])


def _drop_stale_chasers(events: Sequence[Event]) -> None:
    if runs := {event.run_id for event in events if event.type in (*CHASERS, *DECIDED)}:
        queued = Delivery.objects.filter(status=Delivery.Status.PENDING, event__run__in=runs)
        stale = queued.filter(_moved_on("event__run", "event__seq"), event__type__in=CHASERS)
        stale.update(status=Delivery.Status.DROPPED)


def _moved_on(run: str, seq: str) -> Exists:
    return Exists(Event.objects.filter(run=OuterRef(run), seq__gt=OuterRef(seq), type__in=DECIDED))
