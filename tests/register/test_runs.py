"""Starting, checkpointing, stopping, claiming and completing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from checkpoints.common.text import rfc3339
from checkpoints.models import Agent, Run
from tests.support.doors import Api, ok, refused


def test_a_started_run_has_the_documented_shape(worker):
    run = worker.document
    effect = run["effects"][0]
    assert (run["key"], run["status"], run["attempt"]) == ("dispute-4711", "running", 1)
    assert (run["last_step"], run["next_step"], run["done"]) == (None, "verify", [])
    assert (run["reason"], run["detail"], run["not_before"], run["saved_at"]) == (
        None,
        "",
        None,
        None,
    )
    assert (effect["name"], effect["step"], effect["status"]) == ("credit", "pay", "planned")
    assert run["who_may_resume"] == ["dana"]
    assert run["review_url"] == f"http://testserver/admin/checkpoints/run/{run['id']}/review/"
    assert "lease" not in worker.view()


def test_a_key_is_used_once_ever(api, worker):
    ok(worker.complete())
    problem = refused(
        api.post("/runs", {"goal": "Again", "key": " dispute-4711 "}), 409, "run_exists"
    )
    assert (problem["run_id"], problem["run_status"]) == (worker.id, "completed")


def test_runs_without_keys_do_not_collide(api):
    assert api.start().id != api.start().id


def test_a_token_sees_only_its_own_agents_runs(worker, owner):
    other = Api(Agent.objects.create(name="other", owner=owner.user))
    other.start(key="dispute-4711")
    for route in ("", "/checkpoints", "/events"):
        refused(other.get(f"/runs/{worker.id}{route}"), 404, "not_found")
    for route in ("heartbeat", "complete", "claim", "checkpoints"):
        refused(other.post(f"/runs/{worker.id}/{route}", lease=worker.lease), 404, "not_found")
    assert worker.id not in other.get("/runs").text


@pytest.mark.parametrize(
    ("fields", "finishes"),
    [
        ({}, True),
        ({"finished": False}, False),
        ({"kind": "periodic"}, False),
        ({"kind": "quick"}, False),
        ({"kind": "quick", "finished": True}, True),
        ({"kind": "pre_risk", "note": {"rollback": "Undo it"}}, False),
    ],
)
def test_only_a_milestone_finishes_its_step_by_default(worker, fields, finishes):
    saved = ok(worker.checkpoint("verify", **fields), 201)
    assert (saved["seq"], saved["step"]) == (1, "verify")
    assert worker.view()["done"] == ["verify"] * finishes
    assert worker.view()["next_step"] == ("pay" if finishes else "verify")


def test_the_next_step_is_the_first_unfinished_one(worker):
    for step in ("score", "unplanned", "verify"):
        ok(worker.checkpoint(step))
    run = worker.view()
    assert (run["done"], run["last_step"]) == (["score", "unplanned", "verify"], "verify")
    assert run["next_step"] == "pay"


def test_a_quick_note_updates_and_any_other_replaces(worker):
    ok(worker.checkpoint(note={"now": "Reading", "next": ["Pay"], "blocked": ["Bank"]}))
    ok(worker.checkpoint(kind="periodic"))
    note = ok(worker.checkpoint(kind="quick", note={"now": "Paying", "blocked": []}))["note"]
    assert (note["now"], note["next"], note["blocked"]) == ("Paying", ["Pay"], [])
    note = ok(worker.checkpoint(kind="periodic", note={"facts": ["EUR"]}))["note"]
    assert (note["now"], note["next"], note["facts"]) == ("", [], ["EUR"])


def test_a_claim_hands_over_all_that_was_saved(worker, approver):
    ok(worker.checkpoint("verify", result={"ok": True}, state={"n": 1}, note={"now": "Verified"}))
    ok(worker.checkpoint("pay"))
    ok(worker.stop("context_limit", detail="Out of room"))
    approver.approve(worker, comment="Go on")

    run = worker.successor().document
    assert (run["status"], run["attempt"], run["reason"]) == ("running", 2, None)
    assert (run["state"], run["note"]["now"]) == ({"n": 1}, "Verified")
    assert run["results"] == {"verify": {"ok": True}, "pay": None}
    [given] = run["approved_by"]
    assert (given["username"], given["name"], given["comment"]) == ("dana", "Dana Example", "Go on")
    assert run["lease"] != worker.lease


def test_a_claim_before_any_checkpoint_gives_the_input(api, approver):
    worker = api.start(state={"case": 7})
    ok(worker.stop())
    approver.approve(worker)
    assert worker.successor().document["state"] == {"case": 7}


def test_each_refusal_of_a_claim(worker, approver, clock):
    refused(worker.claim(), 409, "not_stopped")
    resets = timezone.now() + timedelta(days=3)
    ok(worker.stop("budget_cap", not_before=resets.isoformat()))
    refused(worker.claim(), 409, "approval_required")
    approver.approve(worker)
    assert refused(worker.claim(), 409, "not_before")["not_before"] == rfc3339(resets)
    assert ok(worker.api.get("/runs", claimable="true"))["items"] == []

    # The approval's day starts at not_before.
    clock(timedelta(days=3, hours=23))
    assert len(ok(worker.api.get("/runs", claimable="true"))["items"]) == 1
    successor = worker.successor()
    refused(worker.claim(), 409, "not_stopped")
    ok(successor.complete(result=7))
    refused(worker.claim(), 409, "run_closed")
    assert worker.view()["result"] == 7


def test_an_approval_is_used_once(worker, approver):
    ok(worker.stop())
    approver.approve(worker)
    ok(worker.successor().stop())
    refused(worker.claim(), 409, "approval_required")


def test_a_status_without_an_approval_behind_it_cannot_be_claimed(worker):
    ok(worker.stop())
    Run.objects.update(status="approved", deadline=timezone.now() + timedelta(hours=1))
    refused(worker.claim(), 409, "approval_required")
    assert worker.view()["status"] == "stopped"


def test_an_expired_approval_cannot_be_claimed_even_before_the_sweep(worker, approver, clock):
    ok(worker.stop())
    approver.approve(worker)
    clock(timedelta(hours=24, seconds=1))
    refused(worker.claim(), 409, "approval_required")
    assert worker.event_types()[-1] == "approval.lapsed"


WRITES = ["checkpoint", "heartbeat", "begin", "stop", "complete"]


@pytest.mark.parametrize("write", WRITES)
def test_forbidden_writes_are_refused_in_order_and_change_nothing(worker, approver, write):
    def assert_refused(holder, code):
        before = (worker.view(), worker.event_types(), worker.row.heard_at)
        refused(getattr(holder, write)(), 409, code)
        assert (worker.view(), worker.event_types(), worker.row.heard_at) == before

    ok(worker.stop())
    assert_refused(worker, "run_stopped")
    approver.approve(worker)
    assert_refused(worker, "run_stopped")
    successor = worker.successor()
    assert_refused(worker, "lease_lost")
    ok(successor.stop())
    assert_refused(worker, "lease_lost")
    approver.decide(worker, "reject")
    assert_refused(worker, "run_closed")
    assert_refused(successor, "run_closed")


def test_a_lease_cannot_be_left_out_forged_or_borrowed(api, worker):
    forged = worker.lease.replace("rhl_1_", "rhl_2_")
    for lease in (None, "é", forged, api.start().lease):
        refused(api.post(f"/runs/{worker.id}/heartbeat", lease=lease), 409, "lease_lost")
        report = {"name": "credit", "outcome": "done"}
        refused(api.post(f"/runs/{worker.id}/effects/finish", report, lease), 409, "lease_lost")


def test_a_heartbeat_is_no_event_and_no_revision(worker):
    before = worker.row
    ok(worker.heartbeat(), 200)
    after = worker.row
    assert (after.revision, after.history_length) == (before.revision, before.history_length)
    assert after.deadline > before.deadline


def test_runs_are_listed_newest_first_by_cursor(api):
    ids = [api.start(key=f"k{n}").id for n in range(5)]
    first = ok(api.get("/runs", limit=3, cursor=""))
    second = ok(api.get("/runs", limit=3, cursor=first["next_cursor"]))
    assert [run["id"] for run in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ({"status": "stopped"}, ["b"]),
        ({"key": "a"}, ["a"]),
        ({"q": "REFUND élodie"}, ["a"]),
        ({"q": "ÜBERWEISUNG"}, ["b"]),
        ({"q": "%"}, []),
        ({"q": "next"}, []),
        ({"q": "\0"}, []),
    ],
)
def test_runs_are_filtered(api, query, keys):
    api.start(key="a", goal="Refund Élodie")
    other = api.start(key="b")
    ok(other.checkpoint(note={"next": ["Die Überweisung prüfen"]}))
    ok(other.stop())
    assert [run["key"] for run in ok(api.get("/runs", **query))["items"]] == keys


def test_checkpoints_and_events_are_listed_oldest_first(api, worker):
    for n in range(3):
        ok(worker.checkpoint(state=n))
    first = ok(api.get(f"/runs/{worker.id}/checkpoints", limit=2))
    rest = ok(api.get(f"/runs/{worker.id}/checkpoints", cursor=first["next_cursor"]))
    assert [item["state"] for item in first["items"] + rest["items"]] == [0, 1, 2]
    events = ok(api.get(f"/runs/{worker.id}/events"))["items"]
    assert [event["type"] for event in events] == ["run.started"] + ["checkpoint.saved"] * 3


def test_a_page_of_huge_checkpoints_ends_early_and_loses_none(api, worker, monkeypatch):
    monkeypatch.setattr("checkpoints.api.reading.PAGE_BYTES", 1000)
    for _ in range(3):
        ok(worker.checkpoint(state="x" * 600))
    first = ok(api.get(f"/runs/{worker.id}/checkpoints"))
    rest = ok(api.get(f"/runs/{worker.id}/checkpoints", cursor=first["next_cursor"]))
    assert [[item["seq"] for item in page["items"]] for page in (first, rest)] == [[1, 2], [3]]


def test_me(api):
    me = ok(api.get("/me"))
    assert (me["name"], me["idle_timeout"], me["approval_ttl"]) == ("disputes", 900, 86400)
