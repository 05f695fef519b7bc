"""Sends one channel's deliveries, under a lease that expires if the sender dies."""

import logging
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta

from django.db import transaction

from checkpoints import clock
from notifications import cutoff, outcomes, parcels, transports, wording
from notifications.models import Channel, Delivery
from notifications.outcomes import Report
from notifications.parcels import Load
from notifications.transports.base import Outcome, Result

logger = logging.getLogger(__name__)

# Longer than any round can take, so a lease ends early only with its sender.
LEASE = timedelta(seconds=30)
# After this long a sender makes way for other channels.
TURN_SECONDS = 5


def drain(channel_id: int) -> None:
    began = time.monotonic()
    lanes = ThreadPoolExecutor(parcels.LANES)
    try:
        while time.monotonic() - began < TURN_SECONDS and (claimed := _claim(channel_id)):
            channel, loads, now = claimed
            calls = [lanes.submit(_send, channel, load) for load in loads]
            # Only a name lookup can outlast the cutoff, and nothing can interrupt one.
            wait(calls, timeout=cutoff.SECONDS + wording.SANDBOX_SECONDS + 1)
            outcomes.record(channel, list(map(_report, loads, calls)), claimed_at=now)
            if not all(call.done() for call in calls):
                return
    finally:
        lanes.shutdown(wait=False)


def _send(channel: Channel, load: Load) -> Report:
    began = time.monotonic()
    try:
        outcome = transports.named(channel.kind).deliver(load.parcel(channel))
    except Exception as error:
        logger.exception("Delivery %s failed inside Runhold.", load.deliveries[0])
        outcome = Outcome(Result.RETRY, f"Runhold failed with {type(error).__name__}. See its log.")
    return Report(load, outcome, time.monotonic() - began)


def _report(load: Load, call: Future[Report]) -> Report:
    if call.done():
        return call.result()
    return Report(load, Outcome(Result.RETRY, "No complete reply came in time."), cutoff.SECONDS)


@transaction.atomic
def _claim(channel_id: int) -> tuple[Channel, list[Load], datetime] | None:
    now = clock.now()
    ready = Channel.objects.filter(pk=channel_id, enabled=True, ready_at__lte=now)
    channel = ready.select_for_update(skip_locked=True, no_key=True).first()
    if channel is None or not (loads := parcels.next_round(channel, now)):
        return None
    channel.sender, until = uuid.uuid4(), now + LEASE
    ready.update(sender=channel.sender, ready_at=until)
    Delivery.objects.filter(id__in=[d.id for load in loads for d in load.deliveries]).update(
        due_at=until
    )
    return channel, loads, now
