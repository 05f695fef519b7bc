"""Kombu's Redis transport, with a bound on the tasks that pile up while no worker runs.

A task only tells a worker to look at the database, and the next sweep makes up for a lost one.
So the oldest are dropped: they would fill Redis, and keep new alerts waiting behind them.
"""

from typing import Any

from kombu.transport import redis

LONGEST_BACKLOG = 200


class Channel(redis.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        with self.conn_or_acquire() as client:
            # Kombu adds each message at the head of the list.
            client.ltrim(queue, 0, LONGEST_BACKLOG - 1)


class Transport(redis.Transport):
    Channel = Channel
