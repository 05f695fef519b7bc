from unittest.mock import patch

from notifications import tasks, transports
from notifications.models import Channel


def add_channel(kind, target, **fields):
    channel = Channel(kind=kind, target=target, **fields)
    transports.named(kind).prepare(channel)
    channel.save()
    return channel


def deliver():
    """Run the dispatch task, and each task that it sends, in this thread."""
    with patch.dict(
        tasks.dispatch.app.conf.changes, task_always_eager=True, task_eager_propagates=True
    ):
        tasks.dispatch()
