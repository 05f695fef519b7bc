"""Allowing, denying, editing and answering, and the rules that say who must agree."""

import pytest
from django.contrib.auth.models import Group

from checkpoints.history import verify
from checkpoints.models import Decision, Rule
from checkpoints.transitions import restore
from tests.support.doors import fields_of, ok, refused

ARGS = {"txn": "t1", "amount": 500}
REFUND = {"name": "refund", "args": ARGS, "editable": ["amount"]}
CLOSE = {"name": "close_card"}
QUESTIONS = [
    {"id": "route", "text": "Which route?", "kind": "choice", "options": ["card", "wire"]},
    {"id": "cap", "text": "How much?", "kind": "number"},
    {"id": "tell", "text": "Tell them?", "kind": "yes_no"},
    {"id": "words", "text": "Saying what?", "kind": "text"},
]
ANSWERS = {
    "answer-route": "wire",
    "answer-cap": " 12.5 ",
    "answer-tell": "no",
    "answer-words": "Hi",
}


@pytest.fixture(autouse=True)
def history_verifies(db):
    yield
    assert list(verify.problems()) == []


def propose(worker, *proposals, **fields):
    ok(worker.stop("needs_approval", proposed=list(proposals), **fields))
    return worker


def edit(worker, typed, argument="amount"):
    return {worker.field("edit", "refund", argument): typed}


def test_a_denied_effect_never_begins_until_it_is_approved_anew(worker, approver):
    approver.approve(
        propose(worker, REFUND, CLOSE), **{worker.field("proposal", "close_card"): "deny"}
    )
    assert worker.effect("close_card")["status"] == "denied"
    successor = worker.successor()
    refused(successor.begin("close_card"), 409, "effect_denied")
    ok(successor.begin("refund", args=ARGS), 201), ok(successor.finish("refund"))
    approver.approve(propose(successor, CLOSE))
    ok(worker.successor().begin("close_card"), 201)


def test_only_the_edited_arguments_begin(worker, approver):
    approver.approve(propose(worker, REFUND), **edit(worker, "250.50"))
    assert "A person changed amount" in approver.read(worker.review_url)
    successor, edited = worker.successor(), {"txn": "t1", "amount": 250.5}
    assert successor.document["effects"][-1]["args"] == edited
    assert (
        refused(successor.begin("refund", args=ARGS), 409, "effect_changed")["approved_args"]
        == edited
    )
    ok(successor.begin("refund", args=edited), 201), ok(successor.finish("refund", result="R1"))
    assert ok(successor.begin("refund", args=ARGS), 200)["result"] == "R1"


def test_a_revoked_approval_leaves_no_edit_or_denial_behind(worker, approver):
    propose(worker, REFUND, CLOSE)
    before = worker.view()["effects"]
    approver.approve(
        worker, **edit(worker, "1"), **{worker.field("proposal", "close_card"): "deny"}
    )
    approver.decide(worker, "revoke")
    assert worker.view()["effects"] == before


@pytest.mark.parametrize(
    ("value", "typed", "edited"),
    [
        ("007", "008 ", "008"),
        (True, "false", False),
        (5, "7100000000000000123", 7100000000000000123),
        ("a\nb", "a\r\nc", "a\nc"),
        ([1], "[2, 3]", [2, 3]),
    ],
)
def test_an_edit_keeps_its_type(worker, approver, value, typed, edited):
    approver.approve(propose(worker, REFUND | {"args": {"amount": value}}), **edit(worker, typed))
    assert repr(worker.effect("refund")["args"]["amount"]) == repr(edited)


@pytest.mark.parametrize("value", ["\na\r\nb\0 ", " padded ", 1.500, 1e21, {"a": [1.10]}, None, ""])
def test_a_field_that_is_left_alone_is_no_edit(worker, approver, value):
    approver.approve(propose(worker, REFUND | {"args": {"amount": value}}))
    assert Decision.objects.get().choices == ""


@pytest.mark.parametrize("typed", ["", "lots", "1,000", "1.500", "NaN", "٣", "1e999"])
def test_a_wrong_value_is_refused_beside_its_field_with_all_else_kept(worker, approver, typed):
    ok(worker.checkpoint("verify")), ok(worker.checkpoint("pay"))
    propose(worker, REFUND, CLOSE, questions=QUESTIONS)
    entered = {
        worker.field("proposal", "close_card"): "deny",
        "comment": "Mine",
        "resume_from": "1",
    }
    entered |= ANSWERS | edit(worker, typed)
    response = approver.attempt(worker, **entered)
    assert (response.status_code, Decision.objects.count()) == (400, 0)
    assert f'id="id_{worker.field("edit", "refund", "amount")}_error"' in response.text
    assert entered.items() <= fields_of(response.text).items()


def test_answers_are_required_typed_and_kept_for_the_whole_run(worker, approver):
    propose(worker, questions=QUESTIONS)
    assert approver.attempt(worker, comment="wire").status_code == 400
    assert approver.attempt(worker, **ANSWERS | {"answer-route": "cash"}).status_code == 400
    approver.approve(worker, **ANSWERS)
    successor, answers = worker.successor(), {"route": "wire", "cap": 12.5, "tell": False}
    assert successor.document["answers"] == answers | {"words": "Hi"}
    propose(successor, questions=[{"id": "words", "text": "And now?"}])
    approver.approve(worker, **{"answer-words": "Bye"})
    assert worker.successor().document["answers"] == answers | {"words": "Bye"}


@pytest.mark.parametrize(
    "body",
    [
        {"proposed": [{"name": "a", "args": {"x": 1}, "editable": ["y"]}]},
        {"proposed": [{"name": "a", "may_repeat": ["nothing"]}]},
        {"questions": [{"id": "a", "text": "?", "kind": "choice"}]},
        {"questions": [{"id": "a", "text": "?"}] * 2},
    ],
)
def test_a_stop_that_nobody_could_answer_is_refused(worker, body):
    refused(worker.stop(**body), 422, "invalid")


def test_a_reference_reaches_the_agent(worker, approver):
    ok(worker.begin()), ok(worker.stop())
    assert "This is final" in approver.read(worker.review_url)
    approver.approve(
        worker, {"credit": "happened"}, **{worker.field("reference", "credit"): "CR-9"}
    )
    reply = ok(worker.successor().begin(), 200)
    assert (reply["result"], reply["settled_by"], reply["reference"]) == (
        None,
        "Dana Example",
        "CR-9",
    )


def test_reporting_a_denied_effect_done_is_a_conflict(worker, approver):
    approver.approve(propose(worker, CLOSE), **{worker.field("proposal", "close_card"): "deny"})
    ok(worker.successor().finish("close_card"))
    assert worker.view()["reason"] == "effect_conflict"


def test_a_run_says_what_was_approved_and_never_carried_out(worker, approver):
    approver.approve(propose(worker, REFUND))
    assert ok(worker.successor().complete())["not_carried_out"] == ["refund"]
    assert "never carried out" in approver.read(worker.review_url)


def test_a_restore_doubts_the_effect_as_it_was_edited(worker, approver):
    approver.approve(propose(worker, REFUND), **edit(worker, "250"))
    restore.hold_open_runs()
    assert worker.effect("refund")["args"]["amount"] == 250
    approver.approve(
        worker,
        dict.fromkeys(["credit", "refund"], "did_not_happen"),
        **{worker.field("proposal", "refund"): "deny"},
    )
    refused(worker.successor().begin("refund"), 409, "effect_denied")


def test_a_quorum_agrees_on_the_same_input_and_starts_from_the_first(worker, approver, second):
    ok(worker.checkpoint("verify")), ok(worker.checkpoint("pay")), ok(worker.begin())
    propose(worker, REFUND, questions=QUESTIONS)
    opened_early, verdict = second.form(worker, {"credit": "happened"}), {"credit": "happened"}
    approver.approve(worker, verdict, resume_from=1, **ANSWERS, **edit(worker, "250"))
    assert second.submit(worker, opened_early, **ANSWERS).status_code == 409
    assert worker.field("verdict", "credit") not in second.form(worker)
    second.approve(worker, verdict, **edit(worker, "200"))
    assert worker.view()["status"] == "stopped"
    approver.approve(worker, verdict, **edit(worker, "200.0"))
    claimed = ok(worker.claim())
    assert (claimed["effects"][-1]["args"]["amount"], claimed["done"]) == (200, ["verify"])


@pytest.fixture
def finance(agent, people):
    group, members = Group.objects.create(name="Finance"), [people("fay"), people("fred")]
    group.user_set.add(*(member.user for member in members))
    Rule.objects.create(
        agent=agent, effect="refund*", argument="amount", above=1000, group=group, quorum=2
    )
    return members


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ({"amount": 1000}, 201),
        ({"amount": 1000.01}, 409),
        ({"amount": "5"}, 409),
        ({"amount": True}, 409),
        (None, 409),
    ],
)
def test_a_rule_gates_what_is_above_or_unclear(finance, worker, args, status):
    assert worker.begin("call#1", tool="Refund", args=args).status_code == status


def test_a_rule_with_no_amount_gates_every_call_that_it_names(finance, agent, worker):
    Rule.objects.create(agent=agent, effect="wire", group=Group.objects.get(name="Finance"))
    refused(worker.begin("wire", args={"amount": 1}), 409, "approval_required")
    ok(worker.begin("email", args={"amount": 5000}), 201)


def test_administrators_see_when_a_group_has_too_few_members(finance, worker, administrator):
    finance[1].user.groups.clear()
    propose(worker, REFUND | {"args": {"amount": 5000}})
    assert "that group has 1 who can sign in" in administrator.read("/admin/")


def test_a_rule_needs_its_group_and_names_it_for_that_stop_alone(finance, api, worker, approver):
    other = propose(api.start(), REFUND)
    propose(worker, REFUND | {"args": {"amount": 5000}})
    fay, fred = finance
    assert [run.id in fay.read("/admin/") for run in (worker, other)] == [True, False]
    assert fay.client.get(other.review_url).status_code == 403
    approver.approve(worker), fay.approve(worker)
    refused(worker.claim(), 409, "approval_required")
    assert "1 more from Finance" in fred.read(worker.review_url)
    fred.approve(worker)
    ok(worker.successor().begin("refund", args={"amount": 5000}), 201)
    assert "Decisions so far" in fay.read(worker.review_url)


@pytest.mark.parametrize(
    ("proposed", "edited", "status"), [(5000, "900", "approved"), (500, "5000", "stopped")]
)
def test_a_rule_judges_the_arguments_as_edited(finance, worker, approver, proposed, edited, status):
    approver.approve(
        propose(worker, REFUND | {"args": {"amount": proposed}}), **edit(worker, edited)
    )
    assert worker.view()["status"] == status
    if status == "stopped":
        assert finance[0].attempt(worker, **edit(worker, "600")).status_code == 403
        finance[0].approve(worker), finance[1].approve(worker)
    assert ok(worker.claim())["effects"][-1]["args"] == {"amount": int(edited)}


def test_leaving_the_group_voids_the_approval(finance, worker):
    propose(worker, REFUND | {"args": {"amount": 5000}})
    finance[0].approve(worker), finance[1].approve(worker)
    finance[1].user.groups.clear()
    refused(worker.claim(), 409, "approval_required")


def test_only_an_administrator_writes_rules(agent, finance, owner, administrator):
    form = {"name": "disputes", "owner": owner.user.pk, "quorum": 1, "idle_timeout": 60}
    form |= {
        "approval_ttl": 60,
        "remind_after": 60,
        "rules-TOTAL_FORMS": 1,
        "rules-INITIAL_FORMS": 0,
    }
    form |= {"rules-0-effect": "wire", "rules-0-group": Group.objects.get(name="Finance").pk}
    url = f"/admin/checkpoints/agent/{agent.pk}/change/"
    owner.client.post(url, form | {"rules-0-quorum": 1})
    assert "2 who can sign in" in administrator.client.post(url, form | {"rules-0-quorum": 3}).text
    assert Rule.objects.count() == 1
    administrator.client.post(url, form | {"rules-0-quorum": 1})
    assert str(Rule.objects.last()) == "wire needs 1 from Finance"
