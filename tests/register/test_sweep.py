from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from checkpoints import liveness
from checkpoints.models import Event, Payload, Pulse, Run
from checkpoints.transitions.sweep import sweep
from tests.support.doors import ok, refused, sweep_as_usual


def status_after(worker, clock, seconds, sweeper=sweep_as_usual):
    clock(seconds)
    sweeper()
    return worker.row.status


def test_a_silent_run_is_stopped_once_with_its_duty_to_alert(worker, clock):
    ok(worker.begin())
    assert status_after(worker, clock, 890) == "running"
    assert status_after(worker, clock, 20) == "stopped"
    sweep_as_usual()
    assert (worker.view()["reason"], worker.effect()["status"]) == ("idle_timeout", "in_doubt")
    assert Event.objects.get(pending=True).type == "run.stopped"


def test_every_write_by_the_holder_counts_as_life(api, clock):
    worker = api.start(idle_timeout=100)
    for write in (worker.heartbeat, worker.checkpoint, worker.begin, worker.finish, worker.begin):
        assert status_after(worker, clock, 80) == "running"
        ok(write())
    assert status_after(worker, clock, 80) == "running"
    assert status_after(worker, clock, 30) == "stopped"


def test_heartbeats_without_checkpoints_are_no_progress(configure, api, clock):
    configure(progress_timeout=100)
    worker = api.start()
    clock(80)
    ok(worker.checkpoint())
    assert status_after(worker, clock, 80) == "running"
    ok(worker.heartbeat())
    assert status_after(worker, clock, 30) == "stopped"
    assert worker.view()["reason"] == "no_progress"


def test_our_outage_gives_one_fresh_timeout_for_each_silence(api, clock):
    sweep_as_usual()
    alive, dead = api.start(idle_timeout=100), api.start(idle_timeout=100)
    assert status_after(dead, clock, 500, sweep) == "running"
    assert status_after(dead, clock, 50) == "running"
    ok(alive.heartbeat())

    # A second outage: the run that spoke in between is spared again, and the other is not.
    assert status_after(dead, clock, 500, sweep) == "stopped"
    assert alive.row.status == "running"
    assert status_after(alive, clock, 110) == "stopped"


def test_a_deadline_just_after_our_outage_gets_the_fresh_timeout_too(api, clock):
    sweep_as_usual()
    worker = api.start(idle_timeout=100)
    assert status_after(worker, clock, 90, sweep) == "running"
    assert status_after(worker, clock, 80) == "running"
    assert status_after(worker, clock, 30) == "stopped"


def test_an_approval_expires(worker, approver, clock):
    ok(worker.stop())
    approver.approve(worker)
    assert status_after(worker, clock, timedelta(hours=23)) == "approved"
    assert status_after(worker, clock, timedelta(hours=2)) == "stopped"
    assert worker.row.events.get(type="approval.lapsed").details["cause"] == "expired"


def test_one_bad_row_does_not_stall_the_rest(api, clock, caplog):
    workers = [api.start() for _ in range(3)]
    Payload.objects.filter(run=workers[0].id).update(plan="not JSON")
    clock(1000)
    sweep_as_usual()
    assert [worker.row.status for worker in workers] == ["running", "stopped", "stopped"]
    assert workers[0].id in caplog.text


def test_the_sweep_finds_due_runs_through_the_index(db):
    if connection.vendor == "postgresql":
        # An empty table is cheapest to read whole.
        connection.cursor().execute("SET LOCAL enable_seqscan = off")
    due = Run.objects.filter(deadline__lte=timezone.now()).order_by("deadline")
    assert "run_deadline" in due.values("id").explain()


def test_silence_while_no_web_process_listens_is_our_outage_too(api, clock):
    liveness.beat(liveness.WEB)
    worker = api.start(idle_timeout=100)
    assert status_after(worker, clock, 300) == "running"
    for status in ("running", "running", "stopped"):
        liveness.beat(liveness.WEB)
        sweep_as_usual()
        assert worker.row.status == status
        clock(60)
        Pulse.objects.update(at=timezone.now())


def test_a_web_process_that_never_returns_hides_no_dead_agent(api, clock):
    liveness.beat(liveness.WEB)
    assert status_after(api.start(idle_timeout=100), clock, 700) == "stopped"


def test_a_changed_timeout_reaches_runs_that_are_silent_already(
    configure, api, clock, django_capture_on_commit_callbacks
):
    def change(**timeouts):
        with django_capture_on_commit_callbacks(execute=True):
            configure(**timeouts)

    silent, with_its_own = api.start(), api.start(idle_timeout=500)
    change(idle_timeout=2000)
    assert silent.row.deadline == silent.row.heard_at + timedelta(seconds=2000)
    change(idle_timeout=100)
    assert status_after(silent, clock, 90) == "running"
    assert status_after(silent, clock, 20) == "stopped"
    assert with_its_own.row.status == "running"
    change(progress_timeout=100)
    assert status_after(with_its_own, clock, 1) == "stopped"


def test_next_within_holds_until_the_next_write(api, clock):
    worker = api.start(idle_timeout=100)
    ok(worker.post("heartbeat", {"next_within": 1000}))
    assert status_after(worker, clock, 990) == "running"
    ok(worker.checkpoint("fetch"))
    assert status_after(worker, clock, 90) == "running"
    assert status_after(worker, clock, 20) == "stopped"


def test_next_within_ends_and_does_not_outlive_its_attempt(api, approver, clock):
    worker = api.start(idle_timeout=100)
    ok(worker.post("heartbeat", {"next_within": 1000}))
    assert status_after(worker, clock, 1010) == "stopped"
    approver.approve(worker)
    assert status_after(worker.successor(), clock, 110) == "stopped"


def test_next_within_shortens_no_timeout_and_lifts_no_progress_timeout(configure, api, clock):
    configure(progress_timeout=200)
    brief, long = api.start(idle_timeout=100), api.start(idle_timeout=100)
    ok(brief.post("heartbeat", {"next_within": 1}))
    ok(long.post("heartbeat", {"next_within": 1000}))
    assert status_after(brief, clock, 90) == "running"
    assert status_after(long, clock, 120) == "stopped"
    assert long.view()["reason"] == "no_progress"


@pytest.mark.parametrize("seconds", [0, 30 * 86400 + 1, "60"])
def test_next_within_has_limits(worker, seconds):
    refused(worker.post("heartbeat", {"next_within": seconds}), 422, "invalid")
