"""Sends one channel's deliveries, under a lease that expires if the sender dies."""

import logging
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta

from django.db import transaction

from checkpoints.common import clock
from notifications import transports
from notifications.delivery import batching, retries
from notifications.delivery.batching import Batch
from notifications.delivery.retries import Report
from notifications.models import Channel, Delivery
from notifications.net import deadlines
from notifications.rendering import wording
from notifications.transports.base import Outcome, Result

logger = logging.getLogger(__name__)

# Longer than any round can take, so a lease ends early only with its sender.
LEASE = timedelta(seconds=30)
# After this long a sender makes way for other channels.
TURN_SECONDS = 5


def drain(channel_id: int) -> None:
    began = time.monotonic()
    lanes = ThreadPoolExecutor(batching.LANES)
    try:
        while time.monotonic() - began < TURN_SECONDS and (claimed := _claim(channel_id)):
            channel, batches, now = claimed
            calls = [lanes.submit(_send, channel, batch) for batch in batches]
            # Only a name lookup can outlast the deadline, and nothing can interrupt one.
            wait(calls, timeout=deadlines.SECONDS + wording.SANDBOX_SECONDS + 1)
            retries.record(channel, list(map(_report, batches, calls)), claimed_at=now)
            if not all(call.done() for call in calls):
                return
    finally:
        lanes.shutdown(wait=False)


def _send(channel: Channel, batch: Batch) -> Report:
    began = time.monotonic()
    try:
        outcome = transports.named(channel.kind).deliver(batch.parcel(channel))
    except Exception as error:
        logger.exception("Delivery %s failed inside Runhold.", batch.deliveries[0])
        outcome = Outcome(Result.RETRY, f"Runhold failed with {type(error).__name__}. See its log.")
    return Report(batch, outcome, time.monotonic() - began)


def _report(batch: Batch, call: Future[Report]) -> Report:
    if call.done():
        return call.result()
    return Report(
        batch, Outcome(Result.RETRY, "No complete reply came in time."), deadlines.SECONDS
    )


@transaction.atomic
def _claim(channel_id: int) -> tuple[Channel, list[Batch], datetime] | None:
    now = clock.now()
    ready = Channel.objects.filter(pk=channel_id, enabled=True, ready_at__lte=now)
    channel = ready.select_for_update(skip_locked=True, no_key=True).first()
    if channel is None or not (batches := batching.next_round(channel, now)):
        return None
    channel.sender, until = uuid.uuid4(), now + LEASE
    ready.update(sender=channel.sender, ready_at=until)
    Delivery.objects.filter(id__in=[d.id for batch in batches for d in batch.deliveries]).update(
        due_at=until
    )
    return channel, batches, now
