"""Any run can be found, by a label or by a word from anywhere in it."""

import pytest

from checkpoints.history import verify
from checkpoints.models import Label, Run
from checkpoints.tasks import index
from tests.support.doors import ok, refused


def found(api, **query):
    return [run["id"] for run in ok(api.get("/runs", **query))["items"]]


@pytest.mark.parametrize("common", [1, 2000])
def test_every_part_of_a_run_is_searched(api, approver, monkeypatch, common):
    monkeypatch.setattr("checkpoints.selectors.search.COMMON", common)
    api.start(key="other")
    worker = api.start(key="dispute-4711", state={"customer": 70431}, labels={"team": "emea"})
    ok(worker.checkpoint(note={"now": "Calling Quayside"})), index()
    ok(worker.checkpoint(note={"now": "Paying"})), ok(worker.begin(args={"to": "Zoë Müller"}))
    ok(worker.finish("mail", result={"id": "MSG-77"})), ok(worker.stop(detail="Scorer timed out"))
    approver.approve(
        worker, {"credit": "happened"}, **{worker.field("reference", "credit"): "CR-9X"}
    )
    assert found(api, q="pute-47 PAYING") == [worker.id]
    index()
    assert not Run.objects.filter(needs_indexing=True).exists()
    words = [
        "70431",
        "quayside",
        "zoe muller",
        "MÜLLER",
        "scorer",
        "cr-9x",
        "msg-77",
        "Dana",
        "emea",
    ]
    for query in [*words, "pute-47 zo", worker.id, worker.effect()["idempotency_key"]]:
        assert found(api, q=query) == [worker.id], query
    assert found(api, q="quayside other") == found(api, q='"* OR %') == []


def test_labels_filter_and_are_sealed(api):
    both = api.start(labels={"team": "emea", "url": "a:b"})
    one = api.start(labels={"team": "emea"})
    assert found(api, label="team:emea") == [one.id, both.id]
    assert found(api, label=["team:emea", "url:a:b"]) == [both.id]
    refused(api.get("/runs", label="emea"), 422, "invalid")
    for labels in ({"a:b": "c"}, {"a": 1}, dict.fromkeys(map(str, range(21)), "x")):
        refused(api.post("/runs", {"goal": "g", "labels": labels}), 422, "invalid")
    assert list(verify.problems()) == []
    Label.objects.filter(run=one.id).update(text="team:apac")
    assert "labels" in next(verify.problems())
