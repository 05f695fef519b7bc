"""Real threads on real connections. CI runs these on PostgreSQL and on SQLite."""

from datetime import timedelta

import pytest
from django.utils import timezone

from checkpoints.models import Decision, Event, Run
from tests.support.doors import Person, ok, sweep_as_usual
from tests.support.threads import at_once

pytestmark = pytest.mark.django_db(transaction=True)


def statuses(responses):
    return sorted(response.status_code for response in responses)


def make_overdue():
    past = timezone.now() - timedelta(hours=1)
    Run.objects.filter(status="running").update(heard_at=past, deadline=past)


def test_ten_claims_give_one_winner(worker, approver):
    ok(worker.stop())
    approver.approve(worker)
    assert statuses(at_once(*[worker.claim] * 10)) == [200] + [409] * 9
    assert worker.view()["attempt"] == 2


def test_a_doubled_approval_is_one(worker, approver):
    ok(worker.stop())
    form, tabs = approver.form(worker), [Person(approver.user) for _ in range(4)]
    answers = at_once(*[lambda tab=tab: tab.submit(worker, form) for tab in tabs])
    assert statuses(answers) == [200, 200, 200, 302]
    assert (Decision.objects.count(), worker.event_types().count("run.approved")) == (1, 1)


def test_a_heartbeat_against_the_sweep_has_one_winner(api):
    sweep_as_usual()
    for _ in range(15):
        worker = api.start()
        make_overdue()
        heartbeat, _ = at_once(worker.heartbeat, sweep_as_usual)
        assert (heartbeat.status_code, worker.row.status) in [(200, "running"), (409, "stopped")]


def test_two_begins_of_one_effect_clear_one(worker):
    for name in ["credit", *"abcdefgh"]:
        assert statuses(at_once(*[lambda name=name: worker.begin(name)] * 2)) == [201, 409]


def test_a_late_report_against_a_claim_never_lets_it_run_again(api, approver):
    for _ in range(8):
        worker = api.start()
        ok(worker.begin())
        ok(worker.stop())
        approver.approve(worker, {"credit": "did_not_happen"})
        at_once(worker.claim, worker.finish)
        assert (worker.row.status, worker.effect()["status"]) == ("stopped", "done")


def test_starts_with_one_key_open_one_run(api):
    answers = at_once(*[lambda: api.post("/runs", {"goal": "Pay", "key": "k"})] * 6)
    assert statuses(answers) == [201] + [409] * 5


def test_a_request_that_races_its_own_retry_happens_once(api):
    starts = at_once(*[lambda: api.post("/runs", {"goal": "Pay"}, key="abc")] * 6)
    assert len({ok(start)["lease"] for start in starts}) == Run.objects.count() == 1
    worker = api.start()
    saves = at_once(*[lambda: worker.post("checkpoints", key="def")] * 6)
    assert {ok(save)["seq"] for save in saves} == {1}


def test_two_sweeps_stop_each_run_once(api):
    sweep_as_usual()
    for _ in range(30):
        api.start()
    make_overdue()
    at_once(sweep_as_usual, sweep_as_usual)
    assert Event.objects.filter(type="run.stopped").count() == 30
    assert not Run.objects.filter(status="running").exists()
