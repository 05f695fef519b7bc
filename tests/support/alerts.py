from django.utils import timezone

from notifications import transports
from notifications.delivery import outbox, sender
from notifications.models import Channel


def add_channel(kind, target, **fields):
    channel = Channel(kind=kind, target=target, **fields)
    transports.named(kind).prepare(channel)
    channel.save()
    return channel


def deliver():
    """What the dispatch and drain tasks do, in this thread."""
    outbox.fan_out()
    for channel_id in sorted(set(outbox.due(timezone.now()).values_list("channel", flat=True))):
        sender.drain(channel_id)
