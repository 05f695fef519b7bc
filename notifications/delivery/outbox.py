"""From events to deliveries. The event row is the outbox, committed with the change itself."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Lower

from checkpoints.common import clock
from checkpoints.models import Event, EventType
from notifications.delivery import kept
from notifications.delivery.routing import Router
from notifications.models import NEEDS_A_PERSON, Channel, Delivery
from notifications.transports import email

logger = logging.getLogger(__name__)

BATCH = 200
# When no channel has taken a stop in this time, its approvers are mailed.
FALLBACK_AFTER = timedelta(minutes=3)
CHASERS = [EventType.REMINDER, EventType.ESCALATED, EventType.UNCLAIMED]
DECIDED = [EventType.APPROVED, EventType.REJECTED, EventType.RESUMED, EventType.LAPSED]
# One run's alerts reach each recipient in order.
BEHIND_ANOTHER = Exists(
    Event.objects.filter(run=OuterRef("event__run"), seq__lt=OuterRef("event__seq")).filter(
        Exists(
            Delivery.objects.filter(
                event=OuterRef("pk"),
                channel=OuterRef(OuterRef("channel")),
                recipient=OuterRef(OuterRef("recipient")),
            )
            # Compared as an expression, so that the planner goes by the event and not the queue.
            .alias(state=Lower("status"))
            .filter(state=Delivery.Status.PENDING)
        )
    )
)


def fan_out() -> None:
    """Turn every pending event into its deliveries. Safe to run twice at once."""
    ids = list(Event.objects.filter(pending=True).order_by("id").values_list("id", flat=True))
    for start in range(0, len(ids), BATCH):
        _fan_out(ids[start : start + BATCH])
    # A channel can be switched off while deliveries are being made for it.
    off = Channel.objects.filter(enabled=False).values("pk")
    if stranded := list(Delivery.objects.filter(status=Delivery.Status.PENDING, channel__in=off)):
        give_up(stranded)
    _mail_what_is_overdue()
    if ids:
        kept.discard_expired()


def due(now: datetime) -> QuerySet[Delivery]:
    """The deliveries that a sender could have taken by `now`."""
    waiting = Delivery.objects.filter(status=Delivery.Status.PENDING, due_at__lte=now)
    return waiting.filter(~BEHIND_ANOTHER, channel__enabled=True, channel__ready_at__lte=now)


@transaction.atomic
def give_up(failed: Sequence[Delivery]) -> None:
    """Mark these failed. If nobody else will hear of their events, mail those who must act."""
    pending = Delivery.objects.filter(status=Delivery.Status.PENDING)
    pending.filter(id__in=[d.id for d in failed]).update(status=Delivery.Status.FAILED)
    # Locked, or two channels that fail together would each count on the other.
    theirs = Event.objects.filter(id__in=[d.event_id for d in failed], type__in=NEEDS_A_PERSON)
    ids = list(theirs.order_by("id").select_for_update(no_key=True).values_list("id", flat=True))
    heard = Delivery.objects.filter(event=OuterRef("pk")).exclude(status__in=kept.UNSENT)
    heard = heard.exclude(channel__origin=Channel.Origin.SUBSCRIPTION)
    _mail_approvers(_events().filter(~Exists(heard), id__in=ids))


def readdress(deliveries: QuerySet[Delivery]) -> int:
    """Mail that had no address goes to those who have one now, in deliveries of its own."""
    blank = deliveries.filter(recipient="", channel__kind=email.TRANSPORT.name).exclude(event=None)
    mended = 0
    for delivery in blank.select_related("event__run__agent"):
        assert delivery.event is not None
        if anew := Router([delivery.event]).readdressed(delivery):
            Delivery.objects.bulk_create(anew, ignore_conflicts=True)
            mended += blank.filter(id=delivery.id).update(status=Delivery.Status.DISCARDED)
    return mended


def _mail_what_is_overdue() -> None:
    late = Delivery.objects.filter(
        status=Delivery.Status.PENDING,
        created_at__lt=clock.now() - FALLBACK_AFTER,
        event__type__in=[EventType.STOPPED, EventType.LAPSED, EventType.CONFLICT],
        channel__origin=Channel.Origin.PERSON,
    )
    # Mail that is still being tried would only be doubled.
    taken = Q(status=Delivery.Status.SENT, channel__origin=Channel.Origin.PERSON)
    mailed = Q(channel__origin=Channel.Origin.BUILT_IN) | (
        Q(channel__kind=email.TRANSPORT.name) & ~Q(status__in=kept.UNSENT)
    )
    told = Delivery.objects.filter(taken | mailed, event=OuterRef("pk"))
    _mail_approvers(_events().filter(~Exists(told), id__in=late.values("event")))


def _mail_approvers(unheard: QuerySet[Event]) -> None:
    if events := list(unheard.filter(~_moved_on("run", "seq"))):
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
            owed = [delivery for event in events for delivery in router.deliveries(event)]
            Delivery.objects.bulk_create(owed)
            _hurry_those_ahead(owed, router.now)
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


def _hurry_those_ahead(owed: Sequence[Delivery], now: datetime) -> None:
    """An earlier alert may be hours from its next try, and the new one has to wait for it."""
    Delivery.objects.filter(
        status=Delivery.Status.PENDING,
        channel__in={delivery.channel_id for delivery in owed},
        due_at__gt=now,
        failures__gt=0,
        event__run__in={delivery.event.run_id for delivery in owed if delivery.event},
    ).update(due_at=now)


def _drop_stale_chasers(events: Sequence[Event]) -> None:
    if runs := {event.run_id for event in events if event.type in (*CHASERS, *DECIDED)}:
        unsent = [Delivery.Status.PENDING, Delivery.Status.KEPT]
        queued = Delivery.objects.filter(status__in=unsent, event__run__in=runs)
        stale = queued.filter(_moved_on("event__run", "event__seq"), event__type__in=CHASERS)
        stale.update(status=Delivery.Status.DROPPED)


def _moved_on(run: str, seq: str) -> Exists:
    return Exists(Event.objects.filter(run=OuterRef(run), seq__gt=OuterRef(seq), type__in=DECIDED))
