"""A person says whether a proposed call is an earlier one again."""

import pytest

from checkpoints.history import verify
from tests.support.doors import ok, refused

EARLIER = ["pay#1", "pay#2"]


@pytest.fixture
def asked(worker):
    for name in EARLIER:
        ok(worker.begin(name)), ok(worker.finish(name, result=f"receipt of {name}"))
    ok(worker.stop("possible_repeat", proposed=[{"name": "pay#3", "may_repeat": EARLIER}]))
    yield worker
    assert list(verify.problems()) == []


def chosen(worker, **choices):
    return {worker.field(prefix, "pay#3"): value for prefix, value in choices.items()}


@pytest.mark.parametrize(
    ("choices", "says"), [({}, "the same, or new"), ({"repeat": "same"}, "Choose the call")]
)
def test_nothing_is_assumed(asked, approver, choices, says):
    response = approver.attempt(asked, **chosen(asked, **choices))
    assert (response.status_code, says in response.text) == (400, True)


def test_the_same_call_gets_the_chosen_result_and_never_begins(asked, approver, second):
    approver.approve(asked, **chosen(asked, repeat="same", earlier="1"))
    second.approve(asked)
    reply = ok(asked.successor().begin("pay#3"), 200)
    assert (reply["proceed"], reply["result"]) == (False, "receipt of pay#2")


def test_a_new_call_begins_and_the_model_is_taken_to_know_the_others(asked, approver, second):
    approver.approve(asked, **chosen(asked, repeat="new", known="on"))
    second.approve(asked)
    successor = asked.successor()
    assert [successor.effect(name)["known_to_model"] for name in EARLIER] == [True, True]
    ok(successor.begin("pay#3"), 201)


def test_the_same_as_a_call_that_did_not_happen_points_to_that_call(worker, approver):
    ok(worker.begin("pay#1"))
    ok(worker.stop("possible_repeat", proposed=[{"name": "pay#3", "may_repeat": ["pay#1"]}]))
    approver.approve(worker, {"pay#1": "did_not_happen"}, **chosen(worker, repeat="same"))
    successor = worker.successor()
    assert refused(successor.begin("pay#3"), 409, "effect_denied")["same_as"] == "pay#1"
    ok(successor.begin("pay#1"), 201)
