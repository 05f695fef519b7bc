"""What waits in the broker while no worker runs."""

import time

import pytest
from celery import Celery
from redis import Redis

from runhold.celery import app

pytestmark = pytest.mark.one_pass

QUEUE = "runhold"


@pytest.fixture
def embedded(tmp_path):
    folders = {"data_folder_in": str(tmp_path), "data_folder_out": str(tmp_path)}
    with publisher(
        broker_url=app.conf.broker_url,
        broker_transport=app.conf.broker_transport,
        broker_transport_options=folders,
    ) as celery:
        yield celery


def publisher(**settings):
    celery = Celery(set_as_current=False)
    celery.conf.update(task_default_queue=QUEUE, **settings)
    return celery


def take(channel):
    message = channel.basic_get(QUEUE, no_ack=True)
    if message is None:
        return None
    return (message.headers["task"], *message.decode()[0])


def take_all(celery):
    with celery.connection_for_read() as connection:
        return list(iter(lambda: take(connection.default_channel), None))


def test_repeats_of_a_task_wait_as_one(embedded):
    for _ in range(50):
        embedded.send_task("sweep")
    for channel_id in (1, 2, 1):
        embedded.send_task("drain", [channel_id])
    assert sorted(take_all(embedded)) == [("drain", 1), ("drain", 2), ("sweep",)]


def test_the_repeat_that_waits_is_the_last_sent_even_if_the_clock_went_back(embedded, clock):
    embedded.send_task("sweep")
    clock(-3600)
    last = embedded.send_task("sweep")
    with embedded.connection_for_read() as connection:
        assert connection.default_channel.basic_get(QUEUE).headers["id"] == last.id


def test_a_task_that_keeps_coming_holds_up_no_other(embedded, clock):
    for name in ("sweep", "dispatch", "ping"):
        embedded.send_task(name)
    clock(-3600)
    taken = []
    with embedded.connection_for_read() as connection:
        for _ in range(3):
            taken += take(connection.default_channel)
            embedded.send_task(taken[-1])
    assert sorted(taken) == ["dispatch", "ping", "sweep"]


def test_the_backlog_of_an_earlier_release_is_dropped(embedded, tmp_path):
    embedded.send_task("sweep")
    [file] = tmp_path.iterdir()
    file.rename(tmp_path / f"{time.time_ns()}_{'0' * 32}.runhold.msg")
    embedded.send_task("dispatch")
    assert take_all(embedded) == [("dispatch",)]
    assert not list(tmp_path.iterdir())


def test_a_file_emptied_by_a_power_cut_is_dropped(embedded, tmp_path):
    embedded.send_task("sweep")
    [file] = tmp_path.iterdir()
    file.write_bytes(b"")
    embedded.send_task("dispatch")
    assert take_all(embedded) == [("dispatch",)]
    assert not list(tmp_path.iterdir())


def test_redis_keeps_only_the_newest_tasks(redis, monkeypatch):
    monkeypatch.setattr("runhold.redis_broker.LONGEST_BACKLOG", 3)
    with publisher(
        broker_url=redis.url, broker_transport="runhold.redis_broker:Transport"
    ) as celery:
        for channel_id in range(10):
            celery.send_task("drain", [channel_id])
        with Redis.from_url(redis.url) as server:
            assert server.llen(QUEUE) == 3
        assert take_all(celery) == [("drain", 7), ("drain", 8), ("drain", 9)]
