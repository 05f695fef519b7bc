"""What follows from a send: success, a later try, or the end of a channel."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from checkpoints.common import clock
from checkpoints.common.signals import outbox_filled
from checkpoints.rules import policy
from notifications import transports
from notifications.delivery import kept, outbox
from notifications.delivery.batching import Batch
from notifications.models import Channel, Delivery, DeliveryAttempt
from notifications.transports.base import Outcome, Result

logger = logging.getLogger(__name__)

MINUTE, HOUR = 60, 3600
# Seconds from each failure to the next try: about three days in all.
BACKOFF = [1.5, 4, 10, 30, 2 * MINUTE, 5 * MINUTE, 30 * MINUTE] + [
    hours * HOUR for hours in (2, 5, 10, 14, 18, 22)
]
JITTER = 0.2
PACE = 1
# After a digest, the rest of the burst gathers for the next one.
GATHER = 5

_SETTLED = {
    Result.SENT: Delivery.Status.SENT,
    Result.PRINTED: Delivery.Status.PRINTED,
    Result.DROPPED: Delivery.Status.DROPPED,
}


@dataclass(frozen=True)
class Report:
    batch: Batch
    outcome: Outcome
    seconds: float

    @property
    def reply(self) -> str:
        if self.batch.is_digest:
            return f"{self.outcome.reply} (in a digest of {len(self.batch.deliveries)})"
        return self.outcome.reply


@transaction.atomic
def record(channel: Channel, reports: Sequence[Report], claimed_at: datetime) -> None:
    """Write down a round's outcomes, and give the channel's lease back."""
    row = Channel.objects.filter(pk=channel.pk)
    if not row.select_for_update(no_key=True).values_list("pk"):
        return
    now = clock.now()
    DeliveryAttempt.objects.bulk_create(_attempts(reports, claimed_at))
    for result, status in _SETTLED.items():
        if ids := [d.id for r in reports if r.outcome.result == result for d in r.batch.deliveries]:
            Delivery.objects.filter(id__in=ids).update(status=status)
    for report in reports:
        if report.outcome.reference and not report.batch.is_digest:
            posted = Delivery.objects.filter(id=report.batch.deliveries[0].id)
            posted.update(reference=report.outcome.reference)
    failures = [r for r in reports if r.outcome.result not in _SETTLED]
    if len(failures) < len(reports):
        channel.succeeded_at = now
    for report in failures:
        _after_failure(channel, report, claimed_at, now)

    # If the lease ran out and another sender has the channel, it stays with that one.
    row.filter(sender=channel.sender).update(
        sender=None,
        ready_at=now + timedelta(seconds=_pause(channel, reports)),
        succeeded_at=channel.succeeded_at,
        failing=len(failures) == len(reports),
    )


@transaction.atomic
def retry_now(deliveries: QuerySet[Delivery]) -> int:
    """Send these again at once. One that a sender holds right now is left to that sender."""
    now = clock.now()
    idle = deliveries.filter(channel__enabled=True).exclude(
        status=Delivery.Status.PENDING, channel__sender__isnull=False, channel__ready_at__gt=now
    )
    chosen = Delivery.objects.filter(id__in=list(idle.values_list("id", flat=True)))
    readdressed = outbox.readdress(chosen)
    paused = Channel.objects.filter(deliveries__in=chosen, sender=None)
    soon = now + timedelta(seconds=PACE)
    paused.filter(ready_at__gt=soon).update(ready_at=soon)
    transaction.on_commit(lambda: outbox_filled.send_robust(Delivery))
    if readdressed:
        chosen = chosen.exclude(status=Delivery.Status.DISCARDED, recipient="")
    return readdressed + chosen.update(status=Delivery.Status.PENDING, due_at=now, failures=0)


def try_again(channel: Channel) -> None:
    """The channel was mended, so its alerts need not sit out their backoff."""
    now = clock.now()
    if Channel.objects.filter(pk=channel.pk, failing=True).update(failing=False):
        waiting = channel.deliveries.filter(status=Delivery.Status.PENDING, due_at__gt=now)
        waiting.update(due_at=now)


def _attempts(reports: Sequence[Report], at: datetime) -> list[DeliveryAttempt]:
    return [
        DeliveryAttempt(
            delivery=delivery,
            at=at,
            outcome=report.outcome.result,
            status_code=report.outcome.status_code,
            milliseconds=round(report.seconds * 1000),
            reply=report.reply,
        )
        for report in reports
        for delivery in report.batch.deliveries
    ]


def _after_failure(channel: Channel, report: Report, claimed_at: datetime, now: datetime) -> None:
    outcome, deliveries = report.outcome, report.batch.deliveries
    run_id = deliveries[0].event and deliveries[0].event.run_id
    logger.warning("Delivery %s to %s failed, run=%s: %s", deliveries[0], channel, run_id, outcome)
    given_up = deliveries
    if outcome.result == Result.RETRY:
        # One that only rode along in a digest keeps its place in the schedule.
        for delivery in deliveries:
            if delivery.due_at <= claimed_at:
                _back_off(delivery, outcome.retry_after, now)
            elif now < claimed_at:
                # The clock was set back during the call.
                delivery.due_at -= claimed_at - now
        Delivery.objects.bulk_update(deliveries, ["failures", "due_at"], batch_size=200)
        given_up = [delivery for delivery in deliveries if delivery.failures > len(BACKOFF)]
    outbox.give_up(given_up)

    if outcome.result == Result.DEAD:
        # This is how a subscriber says goodbye, and is no cause for alarm.
        farewell = channel.origin == Channel.Origin.SUBSCRIPTION
        _switch_off(channel, "" if farewell else f"It answered: {outcome}")
    elif outcome.result == Result.RETRY and given_up:
        # One bad recipient or message does not condemn a channel that works for the rest.
        oldest = min(delivery.created_at for delivery in given_up)
        if not (channel.succeeded_at and channel.succeeded_at > oldest):
            _switch_off(channel, f"Three days of retries failed. The last: {outcome}")


def _back_off(delivery: Delivery, retry_after: float | None, now: datetime) -> None:
    delay = BACKOFF[min(delivery.failures, len(BACKOFF) - 1)]
    delay *= random.uniform(1 - JITTER, 1 + JITTER)
    delivery.failures += 1
    delivery.due_at = now + timedelta(seconds=max(delay, retry_after or 0))


def _switch_off(channel: Channel, why: str) -> None:
    if channel.origin == Channel.Origin.BUILT_IN or not channel.enabled:
        return
    channel.enabled, channel.dead_because = False, why
    channel.save(update_fields=["enabled", "dead_because"])
    outbox.give_up(list(channel.deliveries.filter(status=Delivery.Status.PENDING)))
    if not why:
        return
    lines = [
        ("Channel", f"{channel} ({transports.named(channel.kind).shown_target(channel)})"),
        ("Why", why),
        ("Meanwhile", f"Its alerts are kept for {kept.DAYS} days. Runs may wait in the queue."),
    ]
    advice = dict.fromkeys(_owners(channel), "Ask an administrator to mend the channel.")
    mend = "Mend it under Channels, and switch it on."
    advice |= dict.fromkeys(policy.addresses_of(policy.administrators()), mend)
    title, mail = f"Alert channel switched off: {channel}", Channel.built_in()
    for to, what in (advice or {"": mend}).items():
        notice = {"title": title, "lines": [*lines, ("What to do", what)]}
        Delivery.objects.create(channel=mail, recipient=to, notice=notice)


def _owners(channel: Channel) -> list[str]:
    """Of the agents that the channel served."""
    owners = User.objects.filter(owned_agents__isnull=False)
    if channel.agent_id:
        owners = User.objects.filter(owned_agents=channel.agent_id)
    return policy.addresses_of(owners)


def _pause(channel: Channel, reports: Sequence[Report]) -> float:
    pauses = [report.outcome.retry_after or 0 for report in reports]
    if transports.named(channel.kind).paced:
        pauses += [GATHER if report.batch.is_digest else PACE for report in reports]
    return max(pauses)
