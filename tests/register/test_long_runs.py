"""Long runs: states share their pieces, checkpoints come in batches, and a claim has any size."""

import json
import random

import pytest
from django.db import connection
from django.db.models import Sum
from django.db.models.functions import Length
from django.test.utils import CaptureQueriesContext

from checkpoints.history import verify
from checkpoints.models import Agent, StateChunk
from checkpoints.transitions import policies
from tests.support.commands import command
from tests.support.doors import ok, refused


def conversation(turns):
    chance = random.Random(1)
    said = [chance.randbytes(1000).hex() for _ in range(turns)]
    return [{"turn": n, "said": said[:n], "zoë": "\0", "again": n} for n in range(1, turns + 1)]


@pytest.mark.django_db(transaction=True)
def test_a_growing_state_is_stored_once_and_comes_back_whole(api, worker, approver):
    states = conversation(60)
    for state in states:
        ok(worker.checkpoint(state=state))
    stored = StateChunk.objects.aggregate(size=Sum(Length("data")))["size"]
    assert stored < sum(len(json.dumps(state)) for state in states) / 10
    page = ok(api.get(f"/runs/{worker.id}/checkpoints", limit=60))
    assert [item["state"] for item in page["items"]] == states
    exported = map(json.loads, command("export_audit")[1].splitlines())
    assert [line["state"] for line in exported if line["record"] == "checkpoint"] == states
    ok(worker.stop()), approver.approve(worker, resume_from=40)
    successor = worker.successor()
    assert successor.document["state"] == states[39]
    ok(successor.complete())
    worker.row.events.update(pending=False)
    assert "pruned: 1" in command("prune", "--older-than", "0s")[1]
    assert not StateChunk.objects.exists()


def test_an_edited_piece_does_not_verify(worker):
    ok(worker.checkpoint(state=conversation(10)[-1]))
    first, second = StateChunk.objects.order_by("number")[:2]
    for data in (second.data, b"junk"):
        StateChunk.objects.filter(pk=first.pk).update(data=data)
        assert len(list(verify.problems())) == 1


def test_a_batch_is_saved_whole_once_or_not_at_all(worker):
    items = [{"step": "verify", "note": {"now": "a"}}, {"kind": "quick", "note": {"next": ["b"]}}]
    refused(
        worker.post("checkpoints/batch", {"items": [*items, {"kind": "pre_risk"}]}), 422, "invalid"
    )
    refused(worker.post("checkpoints/batch", {"items": [{}] * 101}), 422, "invalid")
    first, again = (ok(worker.post("checkpoints/batch", {"items": items}, key="k")) for _ in "12")
    assert (first, worker.row.last_seq) == (again, 2)
    assert (first["items"][1]["note"]["now"], list(verify.problems())) == ("a", [])


def test_large_results_are_streamed_or_left_to_be_fetched(api, worker, approver, monkeypatch):
    monkeypatch.setattr("checkpoints.api.results.AT_ONCE", 20)
    results = {"verify": "x" * 50, "pay": 1}
    for step, result in results.items():
        ok(worker.checkpoint(step, result=result))
    ok(worker.finish(result="y" * 50)), worker.stop(), approver.approve(worker)
    whole = json.loads(worker.claim().getvalue())
    assert (whole["results"], whole["effects"][0]["result"]) == (results, "y" * 50)
    worker.lease = whole["lease"]
    worker.stop(), approver.approve(worker)
    lean = ok(api.post(f"/runs/{worker.id}/claim?large=omit"))
    assert (lean["results"], lean["omitted_results"]) == ({"pay": 1}, {"verify": 1})
    assert ok(api.get(f"/runs/{worker.id}/checkpoints/1/result")) == {"result": "x" * 50}


def queries(action):
    with CaptureQueriesContext(connection) as made:
        action()
    return len(made)


def test_a_stop_and_a_policy_change_take_no_query_for_each_row(api, owner):
    def stop_with(count):
        worker = api.start()
        return queries(lambda: ok(worker.stop(proposed=[{"name": f"e{n}"} for n in range(count)])))

    def change_among(count):
        Agent.objects.bulk_create(
            Agent(name=f"{count}-{n}", owner=owner.user) for n in range(count)
        )
        return queries(policies.apply_changes)

    assert stop_with(1000) == stop_with(2)
    policies.apply_changes()
    assert change_among(200) == change_among(2)
