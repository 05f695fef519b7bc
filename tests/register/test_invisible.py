"""Characters that cannot be seen make no new key or effect name, and pass no gate."""

import importlib

import pytest
from django.apps import apps

from checkpoints.common import invisible
from checkpoints.history import verify
from checkpoints.models import Effect, Event, Run, find_by
from tests.support.commands import command
from tests.support.doors import ok, refused

DISGUISES = ["\u200b{}", "{}\ufeff", "\u200e {}", "{}\U000e0041", "\u3164{}\u00ad"]
migration = importlib.import_module("checkpoints.migrations.0002_ledger_values")


@pytest.mark.parametrize("name", ["\u200brefund-1", "re\u00adfund-1", "\u2060 REFUND"])
@pytest.mark.parametrize("gate", ["refund*", "\ufeffrefund*"])
def test_a_gate_ignores_them(configure, worker, gate, name):
    configure(gated_effects=gate)
    refused(worker.begin(name), 409, "approval_required")


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("disguised_first", [False, True])
def test_an_effect_is_the_same_with_or_without_them(worker, disguise, disguised_first):
    first, second = sorted(["pay", disguise.format("pay")], key=len, reverse=disguised_first)
    key = ok(worker.begin(first), 201)["idempotency_key"]
    assert ok(worker.finish(second, result=7))["name"] == first
    assert ok(worker.begin(second), 200) == {"proceed": False, "idempotency_key": key, "result": 7}
    ok(worker.stop(proposed=[{"name": second}]))
    assert [effect["name"] for effect in worker.view()["effects"]] == ["credit", first]
    assert list(verify.problems()) == []


@pytest.mark.parametrize("disguised_first", [False, True])
def test_a_key_is_used_once_with_or_without_them(api, disguised_first):
    first, second = sorted(["job-1", "job\u200b-1"], key=len, reverse=disguised_first)
    run = api.start(key=first)
    problem = refused(api.post("/runs", {"goal": "Again", "key": second}), 409, "run_exists")
    assert problem["run_id"] == run.id
    assert [found["key"] for found in ok(api.get("/runs", key=second))["items"]] == [first]


@pytest.mark.django_db(transaction=True)
def test_a_pruned_key_stays_used(api, clock):
    ok(api.start(key="\u200bjob-1").complete())
    Event.objects.update(pending=False)
    clock(400 * 86400)
    assert command("prune", "--older-than", "30d")[0] == 0
    assert not Run.objects.exists()
    refused(api.post("/runs", {"goal": "Again", "key": "job-1"}), 409, "run_exists")


def test_one_request_cannot_name_an_effect_twice(api, worker):
    plan = [{"id": "step", "effects": ["pay", "pay\u200b"]}]
    refused(api.post("/runs", {"goal": "Pay", "plan": plan}), 422, "invalid")
    refused(worker.stop(proposed=[{"name": "pay"}, {"name": "\u200bpay"}]), 422, "invalid")


def test_lookalikes_stored_by_an_earlier_release_stay_reachable(api, worker):
    keys = ["\u200bjob", "job\u200b", "other", "other\u200b"]
    for key in keys:
        Run.objects.filter(id=api.start().id).update(key=key)
    for name in ["\u200bcredit", "\u200bmail"]:
        Effect.objects.create(run=worker.row, name=name)
    migration.add_plain_forms(apps, None)
    runs, effects = Run.objects.all(), worker.row.effects.all()
    assert [find_by(runs, "key", key).key for key in keys] == keys
    assert find_by(runs, "key", "job").key == "\u200bjob"
    assert find_by(runs, "key", "\ufeffother").key == "other"
    assert find_by(effects, "name", "\u200bcredit").name == "\u200bcredit"
    assert find_by(effects, "name", "mail").name == "\u200bmail"
    assert f"[{invisible.IGNORABLE}]" == migration.IGNORABLE
