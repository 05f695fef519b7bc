"""The Slack app, PagerDuty and ntfy."""

import pytest
from django.core.cache import cache

from notifications.models import Channel, Delivery
from tests.support import vendors
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok, sweep_as_usual


@pytest.fixture
def slack(receiver, settings):
    cache.clear()
    slack = vendors.Slack(receiver)
    settings.RUNHOLD_SLACK_API_URL = slack.url
    return slack


def add_app(target="C1", secret=vendors.BOT_TOKEN):
    return add_channel("slack_app", target, secret=secret)


def test_one_message_follows_a_stop_to_its_end(slack, worker, approver, second, settle):
    add_app()
    ok(worker.stop(detail="<@U9> <!channel> dana@example.com"))
    settle()
    [text] = slack.texts
    assert "<@U1> <@U2>" in text
    assert text.count("<") == 3

    approver.approve(worker), settle()
    assert "1 of 2 approved: Dana Example" in slack.texts[0]
    assert ("<@U1>" in slack.texts[0], "<@U2>" in slack.texts[0]) == (False, True)

    second.approve(worker), settle()
    assert "Approved by Dana Example" in slack.texts[0]
    resumed = worker.successor()
    settle()
    assert "(since resumed)" in slack.texts[0]
    ok(resumed.complete()), settle()
    assert "(since completed)" in slack.texts[0]
    assert len(slack.messages) == 1
    assert not any(word in slack.texts[0] for word in ("Review the run", "<@"))


def test_each_stop_has_its_own_message_and_a_deleted_one_is_replaced(
    slack, worker, approver, settle
):
    add_app()
    ok(worker.stop()), settle()
    approver.decide(worker, "reject"), approver.decide(worker, "reopen"), settle()
    assert ["since rejected" in text for text in slack.texts] == [True, False]
    slack.errors = ["message_not_found"]
    approver.approve(worker), settle()
    worker.successor(), settle()
    assert "since resumed" in slack.texts[2]


def test_approvers_are_written_to_directly(slack, worker, approver, second, settle, clock):
    channel = add_app("Approvers")
    del slack.members["sam@example.com"]
    ok(worker.stop()), settle()
    clock(worker.row.agent.remind_after + 1), sweep_as_usual(), settle()
    approver.decide(worker, "reject"), settle()
    [stop, reminder] = slack.messages.values()
    assert (stop["channel"], reminder["thread_ts"]) == ("D1", stop["ts"])
    assert "Rejected by Dana" in stop["text"]
    assert Channel.objects.get(pk=channel.pk).enabled


@pytest.mark.parametrize(
    ("error", "status"),
    [("not_in_channel", "failed"), ("invalid_blocks", "sent"), ("some_new_error", "pending")],
)
def test_slacks_errors_are_read_from_the_body(slack, worker, error, status):
    channel = add_app()
    slack.errors = [error]
    ok(worker.stop()), deliver()
    assert channel.deliveries.get().status == status
    assert Channel.objects.get(pk=channel.pk).enabled == (status != "failed")


def test_a_burst_is_one_digest_and_its_decisions_edit_nothing(slack, api, approver, settle, clock):
    add_app()
    workers = [api.start() for _ in range(7)]
    for each in workers:
        ok(each.stop())
    deliver(), clock(10)
    approver.approve(workers[0]), settle()
    [digest] = slack.texts
    assert digest.startswith("7 runs stopped")
    assert Delivery.objects.get(event__type="run.approved").status == "dropped"


def test_a_page_opens_with_the_stop_and_is_never_left_open(
    receiver, worker, approver, settle, clock
):
    pager = vendors.PagerDuty(receiver)
    add_channel("pagerduty", receiver.url, secret=vendors.ROUTING_KEY)
    ok(worker.stop()), settle()
    assert len(pager.open) == 1
    approver.approve(worker), settle()
    assert pager.open == set()
    approver.decide(worker, "revoke"), settle()
    assert len(pager.open) == 1
    approver.decide(worker, "reject"), settle()
    assert pager.open == set()

    pager.down = True
    approver.decide(worker, "reopen"), settle()
    approver.decide(worker, "reject"), settle()
    pager.down, calls = False, len(receiver.received)
    clock(3600), settle()
    assert [event["event_action"] for event in receiver.documents()[calls:]] == ["resolve"]


def test_ntfy_gets_json_at_its_root_within_its_size(receiver, api):
    wording = "{{ goal }}"
    add_channel("ntfy", f"http://127.0.0.1:{receiver.port}/ops", secret="tk_1", wording=wording)
    worker = api.start(goal="я" * 5000)
    ok(worker.stop()), deliver()
    [push] = receiver.received
    assert (push.path, push.json["topic"]) == ("/", "ops")
    assert push.headers["Authorization"] == "Bearer tk_1"
    assert 3000 < len(push.json["message"].encode()) <= 4096
    assert push.json["click"].endswith(worker.review_url)
