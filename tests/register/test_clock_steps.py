"""The database's clock is stepped, or a machine's own clock disagrees with it."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from checkpoints import liveness
from checkpoints.models import Event, Pulse
from checkpoints.transitions import clock_steps
from checkpoints.transitions.sweep import sweep
from notifications.models import Delivery
from runhold import health
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok, refused, sweep_as_usual

HOUR = 3600


@pytest.fixture
def step(db, clock):
    def between_two_sweeps(seconds):
        sweep_as_usual()
        clock(seconds)
        sweep()

    return between_two_sweeps


@pytest.fixture
def wait(clock):
    def sweeping_and_sending(seconds):
        clock(seconds)
        sweep_as_usual()
        deliver()

    return sweeping_and_sending


@pytest.mark.parametrize("seconds", [-HOUR, -30, HOUR])
def test_a_step_spares_the_live_and_hides_no_dead(api, receiver, step, wait, seconds):
    add_channel("webhook", receiver.url, events=["run.stopped"])
    alive, dead = api.start(idle_timeout=100), api.start(idle_timeout=100)
    step(seconds)
    wait(90)
    assert (alive.row.status, dead.row.status) == ("running", "running")
    ok(alive.heartbeat())
    wait(20)
    assert (alive.row.status, dead.row.status) == ("running", "stopped")
    assert [alert["data"]["run_id"] for alert in receiver.documents("run.stopped")] == [dead.id]
    assert health.stalls() == []


def test_a_step_back_hides_no_lack_of_progress(configure, api, step, wait):
    configure(progress_timeout=100)
    worker = api.start()
    step(-HOUR)
    ok(worker.heartbeat())
    wait(110)
    assert worker.view()["reason"] == "no_progress"


def test_an_approval_keeps_its_lifetime_through_a_step_back(configure, api, approver, step, wait):
    configure(approval_ttl=600)
    claimed, left = api.start(), api.start()
    for worker in (claimed, left):
        ok(worker.stop())
        approver.approve(worker)
    wait(300)
    step(-HOUR)
    wait(280)
    ok(claimed.claim())
    wait(25)
    assert left.row.status == "stopped"
    refused(left.claim(), 409, "approval_required")


def test_an_approval_of_unknown_age_is_void(worker, approver, clock, monkeypatch):
    ok(worker.stop())
    approver.approve(worker)
    sweep()
    clock(-HOUR)
    assert "set back" in refused(worker.claim(), 503, "unavailable")["detail"]
    # As after a restart, which may have taken any length of time.
    monkeypatch.setattr(clock_steps, "_last_checked", None)
    sweep()
    assert "set back" in worker.row.events.get(type="approval.lapsed").details["why"]
    refused(worker.claim(), 409, "approval_required")
    approver.approve(worker)
    ok(worker.claim())


def test_half_a_quorum_does_not_outlive_a_step_back(configure, agent, api, approver, people, step):
    second = people("erin")
    agent.approvers.add(second.user)
    configure(quorum=2)
    worker = api.start()
    ok(worker.stop())
    approver.approve(worker)
    step(-HOUR)
    second.approve(worker)
    assert worker.row.status == "stopped"
    approver.approve(worker)
    ok(worker.claim())


def test_a_step_back_does_not_lift_not_before(worker, approver, step, wait):
    ok(worker.stop(not_before=(timezone.now() + timedelta(seconds=600)).isoformat()))
    approver.approve(worker)
    step(-HOUR)
    wait(HOUR)
    refused(worker.claim(), 409, "not_before")
    wait(610)
    ok(worker.claim())


def test_reminders_and_escalation_keep_their_waits(configure, worker, step, wait):
    configure(remind_after=600, escalate_after=900)
    ok(worker.stop())
    step(-HOUR)
    for seconds, latest in ((590, "run.stopped"), (20, "run.reminder"), (300, "run.escalated")):
        wait(seconds)
        assert worker.event_types()[-1] == latest


def test_retries_and_pacing_keep_their_waits(worker, receiver, step, wait):
    add_channel("slack", receiver.url)
    receiver.script = [(429, "", {"Retry-After": "120"})]
    ok(worker.stop())
    deliver()
    step(-HOUR)
    wait(100)
    assert len(receiver.received) == 1
    wait(30)
    assert Delivery.objects.get().status == "sent"


def test_a_step_back_is_dealt_with_once_and_on_the_record(step):
    liveness.beat(liveness.WEB)
    step(-HOUR)
    sweep()
    assert Event.objects.filter(type="clock.set_back").count() == 1
    assert not Pulse.objects.filter(at__gt=timezone.now())


def test_readyz_does_not_trust_a_sweep_from_the_future(db, client, clock):
    sweep()
    clock(-HOUR)
    assert "set back" in ok(client.get("/readyz"), 503)["problems"][0]
    sweep()
    ok(client.get("/readyz"), 200)


def test_readyz_says_when_the_sweep_waits_for_a_web_process(db, client, wait):
    liveness.beat(liveness.WEB)
    wait(30)
    assert "web process" in ok(client.get("/readyz"), 503)["problems"][0]
    liveness.beat(liveness.WEB)
    ok(client.get("/readyz"), 200)


def test_times_come_from_the_database_when_the_machine_is_behind(api, monkeypatch):
    true_now = timezone.now
    if connection.vendor == "postgresql":
        monkeypatch.setattr(timezone, "now", lambda: true_now() - timedelta(hours=1))
    before = true_now()
    worker = api.start()
    ok(worker.heartbeat())
    assert before <= worker.row.started_at <= worker.row.heard_at <= liveness.beat(liveness.WEB).at
