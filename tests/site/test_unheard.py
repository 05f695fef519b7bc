"""Time in which a web process could not listen is not an agent's silence."""

import time
from datetime import timedelta

import pytest

from runhold.serve.hearing import UNUSED, WebPulse
from tests.site.test_health import problems
from tests.support.doors import sweep_as_usual


@pytest.fixture
def quiet(configure, api, clock):
    configure(idle_timeout=5)
    return api.start()


def healthy():
    return WebPulse([time.monotonic(), UNUSED], 0)


def beside_a_frozen_process():
    return WebPulse([time.monotonic(), time.monotonic() - 60], 0)


def live_through(seconds, clock, *machines):
    for _ in range(seconds):
        clock(1)
        for machine in machines:
            machine().beat()
        sweep_as_usual()


@pytest.mark.parametrize("others", [[], [healthy]], ids=["alone", "beside a healthy machine"])
def test_a_run_gets_a_fresh_timeout_once_we_hear_again(quiet, clock, others):
    live_through(12, clock, beside_a_frozen_process, *others)
    assert quiet.view()["status"] == "running"
    assert "not being heard" in problems()
    live_through(4, clock, healthy)
    assert quiet.view()["status"] == "running"
    assert not problems()
    live_through(3, clock, healthy)
    assert quiet.view()["status"] == "stopped"


def test_dead_agents_are_announced_if_we_never_catch_up(quiet, clock, monkeypatch):
    monkeypatch.setattr("checkpoints.transitions.sweep.LONGEST_DEAFNESS", timedelta(seconds=10))
    live_through(20, clock, beside_a_frozen_process, healthy)
    assert quiet.view()["status"] == "stopped"


def test_a_refused_write_is_reported_once(db, clock):
    pulse = healthy()
    pulse.report_refused_write()
    live_through(1, clock, lambda: pulse)
    assert "not being heard" in problems()
    pulse.report_heard_until(time.monotonic() + 60)
    live_through(4, clock, lambda: pulse)
    assert not problems()
