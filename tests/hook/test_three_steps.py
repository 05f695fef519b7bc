"""ask, take and finish: replaying either flow at any point pays nothing twice."""

import pytest

from checkpoints.models import Run
from tests.support.doors import sweep_as_usual

ASKED = {"effect": "refund", "amount": "59.00", "files": "receipt.pdf", "editable": "Amount"}


def finish(hook, permit, **fields):
    return hook("finish", key=None, permit=permit, **fields)


@pytest.fixture
def taken(hook, approver):
    hook("ask", **ASKED), approver.approve(hook.run())
    return hook("take")


def test_edits_and_answers_arrive_and_every_replay_halts(hook, approver):
    asked = ASKED | {"question": "How?", "options": "card, wire", "labels": "team: emea"}

    def replay():
        assert hook("ask", **asked)["code"] == "duplicate"
        assert hook("take")["proceed"] is False

    assert hook("ask", **asked)["status"] == "stopped"
    replay()
    run = hook.run()
    approver.approve(run, **{run.field("edit", "refund", "amount"): "25", "answer-answer": "wire"})
    taken = hook("take")
    assert [taken[name] for name in ("args_amount", "args_files", "answer")] == [
        "25",
        "receipt.pdf",
        "wire",
    ]
    replay()
    assert finish(hook, taken["permit"], reference="R1")["status"] == "completed"
    assert finish(hook, taken["permit"], reference="R1")["code"] == "duplicate"
    replay()
    assert (run.effect("refund")["result"], run.view()["labels"]) == (
        {"reference": "R1"},
        {"team": "emea"},
    )


@pytest.mark.parametrize(
    "other", [{"amount": "60"}, {"note": "x"}, {"goal": "g"}, {"effect": "pay"}, {"question": "?"}]
)
def test_other_values_under_a_key_are_refused_by_name(hook, other):
    hook("ask", **ASKED)
    reply = hook("ask", **ASKED | other)
    assert (reply["http"], f"`{next(iter(other))}`" in reply["message"]) == (409, True)


def test_a_denied_effect_completes_the_run_and_does_not_proceed(hook, approver):
    hook("ask", **ASKED)
    approver.approve(hook.run(), **{hook.run().field("proposal", "refund"): "deny"})
    reply = hook("take")
    assert (reply["proceed"], reply["code"], reply["status"]) == (
        False,
        "effect_denied",
        "completed",
    )
    assert "args_amount" not in reply


def test_a_failure_stops_the_run_and_a_new_approval_gives_a_new_permit(hook, approver, taken):
    assert finish(hook, taken["permit"], outcome="Failed")["status"] == "stopped"
    approver.approve(hook.run())
    again = hook("take")
    assert finish(hook, taken["permit"], outcome="failed")["code"] == "duplicate"
    assert again["idempotency_key"] == taken["idempotency_key"]
    assert finish(hook, again["permit"])["status"] == "completed"


def test_a_late_finish_is_a_late_report(hook, approver, taken, clock):
    clock(1000), sweep_as_usual()
    late = finish(hook, taken["permit"])
    assert (late["status"], "late" in late["message"]) == ("stopped", True)
    approver.approve(hook.run())
    assert (hook("take")["code"], hook.run().row.status) == ("already_done", "completed")


def test_a_permit_cannot_be_made_up(hook, taken):
    for permit in (None, "undefined", taken["permit"].replace(".2_", ".1_")):
        assert finish(hook, permit)["http"] == 422


@pytest.mark.parametrize("name", ["amounts[]", "amounts"])
def test_a_list_keeps_every_item(hook, name):
    hook.raw(f"event=ask&key=1042&{name}=20&{name}=20&{name}=5")
    assert hook.run().effect("action")["args"] == {"amounts": ["20", "20", "5"]}


def test_a_number_that_javascript_would_change_comes_back_as_text(hook, approver):
    hook.raw(
        '{"event":"ask","key":"1042","a":7100000000000000123,"b":0.12345678901234567891,"c":59.10}'
    )
    approver.approve(hook.run())
    reply = hook("take")
    assert [reply[f"args_{n}"] for n in "abc"] == [
        "7100000000000000123",
        "0.12345678901234567891",
        59.1,
    ]


@pytest.mark.parametrize(
    "failed", ["undefined", "[object Object]", "NaN", "={{ $json.id }}", "${id}", "#N/A"]
)
@pytest.mark.parametrize(
    ("event", "name"), [("ask", "key"), ("ask", "amount"), ("checkpoint", "request_id")]
)
def test_a_failed_mapping_is_refused(hook, event, name, failed):
    reply = hook(event, **{name: failed})
    assert (reply["http"], f"`{name}`" in reply["message"], Run.objects.count()) == (422, True, 0)


def test_a_run_that_has_such_a_key_is_reached_by_its_id(hook):
    run_id = hook()["run_id"]
    Run.objects.update(key="order-undefined")
    assert hook(key="order-undefined")["http"] == 422
    assert hook(key="order-undefined", run_id=run_id)["proceed"]


@pytest.mark.parametrize(
    ("event", "fields", "about"),
    [
        ("stop", {"effect": "refund", "files": "receipt.pdf"}, "`files`"),
        ("checkpoint", {"goal": "Corrected"}, "`goal`"),
        ("checkpoint", {"greeting": "Dear undefined,"}, "`greeting`"),
    ],
)
def test_what_was_read_otherwise_than_meant_is_warned_of(hook, agent, owner, event, fields, about):
    assert "warning" not in hook()
    assert about in hook(event, **fields)["warning"]
    assert about in owner.read(f"/admin/checkpoints/agent/{agent.pk}/connect/")


def test_a_report_without_its_attempt_raises_no_false_alarm(hook, approver):
    hook(), hook("stop", effect="refund"), approver.approve(hook.run()), hook("claim")
    hook("effect_begin", effect="refund", attempt=2)
    assert hook("effect_done", effect="refund")["status"] == "running"


@pytest.mark.parametrize(
    "typed",
    [
        "1806739200000",
        "Sat Apr 03 2027 09:00:00 GMT+0100 (Central European Time)",
        "2027-04-03T09:00:00.000+01:00[Europe/Lisbon]",
        "2027-04-03 09:00 Europe/Lisbon",
        "April 3, 2027 8:00 AM UTC",
        "2027/04/03 10:00 CEST",
        "20270403T080000Z",
    ],
)
def test_a_time_with_one_meaning_is_read(hook, typed):
    hook(), hook("stop", not_before=typed)
    assert hook.run().view()["not_before"] == "2027-04-03T08:00:00Z"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"\x1f\x8b\x08", "compressed"),
        ("key: 1\nevent: ask", "each line"),
        ('{"key": {{id}}}', "placeholder"),
    ],
)
def test_a_body_that_cannot_be_read_is_told_its_cause(hook, body, cause):
    assert cause in hook.raw(body)["message"]


def test_a_get_with_fields_is_told_to_post_and_is_listed(hook, client, agent, owner):
    assert "method to POST" in client.get(f"{hook.url}?key=1042").json()["message"]
    assert "key=1042" in owner.read(f"/admin/checkpoints/agent/{agent.pk}/connect/")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"key": None}, "`key` is missing"),
        ({"options": "card, wire"}, "needs a `question`"),
        ({"labels": "emea"}, "`name: value`"),
    ],
)
def test_a_wrong_ask_is_told_its_cause_and_opens_no_run(hook, fields, cause):
    reply = hook("ask", **ASKED | fields)
    assert (reply["http"], cause in reply["message"], Run.objects.count()) == (422, True, 0)


def test_a_blank_editable_field_is_only_a_warning(hook):
    reply = hook("ask", **ASKED | {"amount": "", "labels": {"team": "emea"}})
    assert "has no value" in reply["warning"]
    assert (reply["status"], hook.run().view()["labels"]) == ("stopped", {"team": "emea"})


def test_the_three_steps_leave_a_run_of_the_other_events_alone(hook, approver):
    hook(), hook("stop"), approver.approve(hook.run())
    assert "`event`" in hook("ask", **ASKED)["message"]
    assert "one effect" in hook("take")["message"]
    assert hook.run().view()["status"] == "approved"
