"""Metrics, the outside ping, rate limits, pruning and restoring."""

import logging
from datetime import timedelta

import pytest
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from checkpoints.models import Checkpoint, Run, Tombstone
from runhold.logs import Formatter
from runhold.tasks import ping
from tests.support.alerts import add_channel, deliver
from tests.support.commands import command
from tests.support.doors import Api, ok, refused, sweep_as_usual

pytestmark = pytest.mark.django_db(transaction=True)


def test_metrics_are_behind_a_token(worker, settings, clock, receiver):
    def scrape(token):
        return Client().get("/metrics", headers={"Authorization": f"Bearer {token}"})

    refused(scrape(""), 401, "unauthorized")
    settings.RUNHOLD_METRICS_TOKEN = "m3trics"
    refused(scrape(worker.api.token), 401, "unauthorized")
    add_channel("webhook", receiver.url)
    ok(worker.stop()), deliver(), ok(worker.api.start().stop()), sweep_as_usual()
    clock(100)
    families = text_string_to_metric_families(scrape("m3trics").text)
    read = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert (read["runhold_runs", "stopped"], read["runhold_runs", "running"]) == (2, 0)
    assert (read["runhold_deliveries", "sent"], read["runhold_outbox_depth",]) == (1, 1)
    assert read["runhold_oldest_waiting_run_seconds",] >= read["runhold_sweep_age_seconds",] >= 100


def test_only_healthy_minutes_are_pinged(settings, receiver, clock):
    settings.RUNHOLD_PING_URL = receiver.url
    for seconds, sweeping, pings in [(0, True, 1), (20, True, 1), (45, True, 2), (90, False, 2)]:
        clock(seconds)
        if sweeping:
            sweep_as_usual()
        ping()
        assert len(receiver.received) == pings


def test_a_flood_from_one_token_is_slowed_and_others_are_not(api, agent, settings, monkeypatch):
    settings.RUNHOLD_RATE_LIMIT, now = 2, [0.0]
    monkeypatch.setattr("checkpoints.credentials.rate_limit.monotonic", lambda: now[0])
    assert [api.get("/me").status_code for _ in range(12)] == [200] * 10 + [429] * 2
    response = api.post("/runs", {"goal": "Pay"})
    refused(response, 429, "rate_limited")
    assert (response["Retry-After"], Run.objects.count()) == ("1", 0)
    ok(Api(agent).get("/me"))
    now[0] += 1
    ok(api.get("/me"))


def test_logs_name_the_run_and_hold_no_secret(worker, caplog):
    ok(worker.stop())
    assert f"run.stopped run={worker.id}" in caplog.text
    record = logging.makeLogRecord(
        {"msg": f"/hooks/rhh_{'a1' * 24} {worker.lease} {worker.api.token}"}
    )
    assert Formatter().format(record).endswith("/hooks/[masked] [masked] [masked]")


@pytest.fixture
def old(api, approver, clock):
    """One run in each status, all closed or last touched 100 days ago."""
    runs = {
        key: api.start(key=key)
        for key in ("completed", "rejected", "running", "stopped", "approved")
    }
    ok(runs["completed"].checkpoint(state=1)), ok(runs["completed"].finish())
    ok(runs["completed"].complete())
    for key in ("rejected", "stopped", "approved"):
        ok(runs[key].stop())
    approver.decide(runs["rejected"], "reject"), approver.approve(runs["approved"])
    deliver()
    clock(timedelta(days=100))
    deliver()
    return runs


def keys():
    return set(Run.objects.values_list("key", flat=True))


def test_pruning_removes_only_old_closed_runs_and_leaves_tombstones(old, api, tmp_path):
    ok(api.start(key="recent").complete()), deliver()
    (tmp_path / "export").write_text(command("export_audit")[1])
    assert "pruned: 2" in command("prune", "--older-than", "90 days", "--dry-run")[1]
    assert len(keys()) == 6
    assert command("prune", "--older-than", "90d") == (0, "Runs pruned: 2.\n")
    assert (keys(), Checkpoint.objects.count()) == ({"running", "stopped", "approved", "recent"}, 0)
    assert Tombstone.objects.get(key="completed").effects == '{"credit":"done"}'

    again = refused(api.post("/runs", {"goal": "Pay", "key": "completed"}), 409, "run_exists")
    assert (again["run_id"], again["run_status"]) == (old["completed"].id, "completed")
    assert api.post("/messages", {"key": "rejected"}).json()["code"] == "run_exists"
    assert command("verify_audit", "--against", tmp_path / "export")[0] == 0
    assert '"record":"tombstone"' in command("export_audit")[1]

    Tombstone.objects.filter(key="completed").delete()
    status, output = command("verify_audit")
    assert (status, old["completed"].id in output) == (1, True)


def test_pruning_keeps_what_is_tampered_with_or_still_owed(old):
    Checkpoint.objects.update(state="2")
    ok(old["rejected"].finish())
    old["rejected"].row.events.get(type="run.stopped").deliveries.update(status="pending")
    status, output = command("prune", "--older-than", "1d")
    assert (status, old["completed"].id in output, len(keys())) == (1, True, 5)


def test_an_age_needs_its_unit(old):
    assert "needs a number and a unit" in command("prune", "--older-than", "90")[1]


def test_after_a_restore_nothing_goes_on_unseen(old):
    ok(old["running"].begin())
    assert "held: 3" in command("after_restore")[1]
    refused(old["approved"].claim(), 409, "approval_required")
    refused(old["running"].heartbeat(), 409, "run_stopped")
    assert "restored from a backup" in old["stopped"].view()["detail"]
    assert (old["running"].effect()["status"], command("verify_audit")[0]) == ("in_doubt", 0)
