"""Limits, error codes, and JSON that comes back as it was sent."""

import json
import re
from pathlib import Path

import pytest
from django.db import OperationalError
from django.test import Client
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from checkpoints.common import limits
from checkpoints.common.errors import CODES
from checkpoints.models import Effect, Run
from tests.support.doors import ok, refused

ODD = r'{"z":"\u0000\ud800","a":1208925819614629174706176,"n":[1.0,40.10,1234567890123456789.01]}'


def nested(depth):
    return "[" * depth + "]" * depth


def test_state_result_and_args_come_back_as_sent(worker, approver):
    ok(worker.post("checkpoints", f'{{"step":"a","state":{ODD},"result":{ODD}}}'))
    ok(worker.post("effects/begin", f'{{"name":"credit","args":{ODD}}}'))
    ok(worker.post("effects/finish", f'{{"name":"credit","outcome":"done","result":{ODD}}}'))
    ok(worker.stop())
    approver.approve(worker)
    assert worker.claim().text.count(ODD) == 4
    assert worker.api.get(f"/runs/{worker.id}/checkpoints").text.count(ODD) == 2


@pytest.mark.parametrize("value", [0, False, "", [], {}])
def test_an_empty_state_is_still_a_state(api, approver, value):
    worker = api.start(state="input")
    ok(worker.checkpoint(state=value))
    ok(worker.stop())
    approver.approve(worker)
    assert json.dumps(worker.successor().document["state"]) == json.dumps(value)


@pytest.mark.parametrize(
    "value",
    [
        "NaN",
        "Infinity",
        "-Infinity",
        "1e999",
        "1e-9999999",
        "9" * 5000,
        '{"a":1,"a":2}',
        nested(101),
        nested(100000),
    ],
    ids=lambda value: value[:12],
)
def test_values_that_cannot_be_kept_are_refused(worker, value):
    refused(worker.post("checkpoints", f'{{"state":{value}}}'), 422, "invalid")
    assert worker.row.last_seq == 0


def test_nesting_up_to_the_limit_is_kept(worker, approver):
    ok(worker.post("checkpoints", f'{{"state":{nested(100)}}}'))
    assert "State" in approver.read(worker.review_url)


@pytest.mark.parametrize("body", [b"{", b"{'goal': 'x'}", b'{"goal":"\xff"}', b"goal=x"])
def test_malformed_json(api, body):
    refused(api.post("/runs", body), 400, "malformed")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("kind", ["application/json", "application/x-www-form-urlencoded"])
def test_json_as_windows_and_curl_send_it(api, encoding, kind):
    assert ok(api.post("/runs", '{"goal":"Café"}'.encode(encoding), kind=kind))["goal"] == "Café"


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (None, "body"),
        ([], "JSON object"),
        ({}, "`goal`"),
        ({"goal": "  "}, "`goal`"),
        ({"goal": "x" * 10_001}, "`goal`"),
        ({"goal": "x", "gaol": 1}, "'gaol'"),
        ({"goal": "x", "\ud800": 1}, "unknown field"),
        ({"goal": "x", "key": 7}, "`key`"),
        ({"goal": "x", "key": ""}, "`key`"),
        ({"goal": "x", "key": "k" * 201}, "`key`"),
        ({"goal": "x", "key": "a\0"}, "`key`"),
        ({"goal": "x", "key": "\ud800"}, "`key`"),
        ({"goal": "x", "idle_timeout": 0}, "`idle_timeout`"),
        ({"goal": "x", "idle_timeout": True}, "`idle_timeout`"),
        ({"goal": "x", "idle_timeout": 30 * 86400 + 1}, "`idle_timeout`"),
        ({"goal": "x", "plan": ["a", "a"]}, "`plan`"),
        ({"goal": "x", "plan": [7]}, "`plan.0"),
        ({"goal": "x", "plan": [{"id": "a", "effects": ["e", "e"]}]}, "`plan`"),
        ({"goal": "x", "plan": [str(n) for n in range(10_001)]}, "`plan`"),
        ({"goal": "x", "plan": [{"id": "a", "effects": [*map(str, range(10_001))]}]}, "`plan`"),
        ({"goal": "x", "approvers": ["olga"]}, "`approvers`"),
        ({"goal": "x", "approvers": []}, "`approvers`"),
    ],
)
def test_a_wrong_start_names_its_field(api, body, named):
    assert named in refused(api.post("/runs", body), 422, "invalid")["detail"]
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("route", "body", "named"),
    [
        ("checkpoints", {"kind": "pre_risk"}, "note.rollback"),
        ("checkpoints", {"kind": "final"}, "`kind`"),
        ("checkpoints", {"finished": True}, "`step`"),
        ("checkpoints", {"note": {"next": "one"}}, "`note.next`"),
        ("checkpoints", {"note": {"todo": []}}, "'todo'"),
        ("heartbeat", {"step": "a"}, "'step'"),
        ("effects/begin", {}, "`name`"),
        ("effects/finish", {"name": "a", "outcome": "timeout"}, "`outcome`"),
        ("stop", {"reason": "idle_timeout"}, "`reason`"),
        ("stop", {"reason": "error", "not_before": "2027-01-01T09:00:00"}, "`not_before`"),
        ("stop", {"reason": "error", "not_before": "9999-12-31T23:59:59-12:00"}, "`not_before`"),
        ("stop", {"reason": "error", "not_before": 1800000000}, "`not_before`"),
        ("stop", {"reason": "error", "proposed": [{"name": "a"}, {"name": "a"}]}, "`proposed`"),
    ],
)
def test_a_wrong_write_names_its_field(worker, route, body, named):
    assert named in refused(worker.post(route, body), 422, "invalid")["detail"]
    assert worker.event_types() == ["run.started"]


@pytest.mark.parametrize(
    "query",
    [{"limit": 201}, {"limit": 0}, {"status": "paused"}, {"cursor": "x"}, {"state": "stopped"}],
)
def test_a_wrong_query_names_its_field(api, query):
    assert next(iter(query)) in refused(api.get("/runs", **query), 422, "invalid")["detail"]


def test_the_largest_start_is_taken(api):
    plan = [{"id": f"s{n}", "effects": [f"e{n}"]} for n in range(10_000)]
    worker = api.start(goal="g" * 10_000, key="k" * 200, plan=plan, idle_timeout=30 * 86400)
    assert Effect.objects.count() == limits.EFFECTS
    refused(worker.begin("one more"), 422, "limit_reached")
    refused(worker.stop(proposed=[{"name": "one more"}]), 422, "limit_reached")
    ok(worker.begin("e1"))
    ok(worker.stop())


def test_a_run_full_of_checkpoints_can_still_complete(worker):
    Run.objects.update(last_seq=99_999)
    assert ok(worker.checkpoint())["seq"] == 100_000
    refused(worker.checkpoint(), 422, "limit_reached")
    ok(worker.complete())


def test_a_stop_with_an_ugly_trace_still_lands(worker):
    detail = ok(worker.stop(detail="a\0b\ud800" + "x" * 20_000))["detail"]
    assert (detail[:4], len(detail), detail[-5:]) == ("a\ufffdb\ufffd", 10_000, "[cut]")


def test_the_body_limit(worker):
    room = 5 * 1024 * 1024 - len('{"state":""}')
    ok(worker.post("checkpoints", f'{{"state":"{"x" * room}"}}'))
    refused(worker.post("checkpoints", f'{{"state":"{"x" * room}x"}}'), 413, "too_large")


def test_an_overlong_idempotency_key(worker):
    refused(worker.post("heartbeat", key="k" * 256), 422, "invalid")


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer rht_wrong", "Basic abc", "Bearer é"])
def test_no_live_token(db, header):
    response = Client().get("/api/v1/me", headers={"Authorization": header} if header else {})
    refused(response, 401, "unauthorized")
    assert response["WWW-Authenticate"] == "Bearer"


def test_wrong_routes_and_methods(api):
    refused(api.get("/nothing"), 404, "not_found")
    assert "key" in refused(api.get("/runs/dispute-4711"), 404, "not_found")["detail"]
    refused(api.post("/me"), 405, "method_not_allowed")


@pytest.mark.parametrize(
    ("error", "status", "code"),
    [(OperationalError, 503, "unavailable"), (ZeroDivisionError, 500, "internal_error")],
)
def test_our_own_failures_are_problem_documents_too(api, monkeypatch, error, status, code):
    def fail(agent):
        raise error

    monkeypatch.setattr("checkpoints.api.documents.of_agent", fail)
    client = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {api.token}"})
    refused(client.get("/api/v1/me"), status, code)


def test_every_error_code_is_tested_and_documented():
    tests = Path(__file__).parents[1]
    source = "".join(path.read_text() for path in tests.rglob("test_*.py"))
    manual = (tests.parent / "docs/reference/api.md").read_text()
    for code, (status, _) in CODES.items():
        assert re.search(rf'{status},\s+"{code}"', source), code
        assert f"`{code}`" in manual, code


text = st.text(st.characters(exclude_categories=()), max_size=8)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=5,
)
FIELDS = {
    "checkpoints": ({}, ["step", "kind", "finished", "result", "state", "note"]),
    "effects/begin": ({"name": "a"}, ["name", "step", "summary", "args"]),
    "effects/finish": ({"name": "a", "outcome": "done"}, ["name", "outcome", "result"]),
    "stop": ({"reason": "error"}, ["reason", "detail", "not_before", "proposed"]),
}


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_no_input_is_a_500(api, data):
    route = data.draw(st.sampled_from(list(FIELDS)))
    valid, names = FIELDS[route]
    note = st.dictionaries(st.sampled_from(["now", "next", "other"]), anything)
    body = valid | data.draw(st.dictionaries(st.sampled_from(names), anything | note, max_size=2))
    assert api.start().post(route, body).status_code in (200, 201, 409, 422)


def test_the_reference_is_served_from_local_files(db):
    page = Client().get("/api/v1/docs").text
    assert "/static/ninja/swagger-ui-bundle.js" in page
    assert "://" not in page
    spec = ok(Client().get("/api/v1/openapi.json"))
    assert "201" in spec["paths"]["/api/v1/runs/{run_id}/effects/begin"]["post"]["responses"]


def test_markdown_keeps_its_original_and_finishes_only_the_step_in_the_query(worker, approver):
    note = "## Done\r\n- [x] verify, café\r\n"
    ok(worker.post("checkpoints", note.encode("utf-16"), kind="text/markdown"), 201)
    assert worker.view()["done"] == []
    ok(worker.post("checkpoints?step=pay", note, kind="text/markdown"))
    assert (worker.view()["done"], worker.effect()["status"]) == (["pay"], "planned")
    assert ok(worker.api.get(f"/runs/{worker.id}/checkpoints"))["items"][0]["markdown"] == note
    assert approver.read(worker.review_url.replace("review", "checkpoint/1/markdown")) == note


@pytest.mark.parametrize(
    ("query", "body", "status", "code"),
    [
        ("", "x" * (2**20 + 1), 413, "too_large"),
        ("", " ", 422, "invalid"),
        ("?kind=pre_risk", "No way back", 422, "invalid"),
        ("?stpe=a", "Fine", 422, "invalid"),
    ],
    ids=["large", "empty", "no rollback", "mistyped"],
)
def test_markdown_that_is_refused(worker, query, body, status, code):
    refused(worker.post(f"checkpoints{query}", body, kind="text/markdown"), status, code)
    refused(worker.post("checkpoints?step=a", {}), 422, "invalid")
    assert worker.row.last_seq == 0
