"""Who is told, how often, and when it stops."""

from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import Group
from django.utils import timezone

from checkpoints.models import Agent
from notifications.delivery import outbox
from notifications.models import Delivery
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok, sweep_as_usual
from tests.support.receivers import text_of


@pytest.fixture
def clock():
    """Stands still between moves, so that a slow machine sends no more than a fast one."""
    with time_machine.travel(timezone.now() + timedelta(minutes=1), tick=False) as traveller:
        yield traveller.shift


@pytest.fixture
def after(clock):
    def move(**length):
        clock(timedelta(**length))
        sweep_as_usual()
        deliver()

    return move


def test_an_agent_with_no_channel_mails_whoever_may_resume(worker, smtp, receiver, owner, after):
    other = Agent.objects.create(name="other", owner=owner.user)
    add_channel("slack", receiver.url, agent=other)
    add_channel("slack", receiver.url, events=["run.completed"])
    add_channel("slack", receiver.url, enabled=False)
    ok(worker.stop())
    after(seconds=1)
    assert ([mail["To"] for mail in smtp.mail], receiver.received) == (["dana@example.com"], [])


def test_without_a_mail_server_mail_is_printed_and_shown_as_not_sent(worker, administrator, capsys):
    ok(worker.stop())
    deliver()
    assert worker.view()["review_url"] in capsys.readouterr().out
    assert "Printed, not sent" in administrator.read("/admin/notifications/delivery/")


def test_nobody_with_an_address_is_a_visible_failure(worker, smtp, administrator):
    type(administrator.user).objects.update(email="")
    ok(worker.stop())
    deliver()
    assert "could not be delivered" in administrator.read("/admin/")


def test_slack_gets_one_message_a_second(api, receiver, after):
    add_channel("slack", receiver.url)
    for _ in range(3):
        ok(api.start().stop())
    counts = []
    for _ in range(6):
        after(seconds=0.5)
        counts.append(len(receiver.received))
    assert counts == [1, 1, 2, 2, 3, 3]


def test_a_burst_is_a_digest_but_webhooks_get_every_event(api, receivers, smtp, after):
    chats = {kind: receivers() for kind in ("slack", "teams", "discord")}
    hook = receivers()
    for kind, receiver in {**chats, "webhook": hook}.items():
        add_channel(kind, receiver.url)
    add_channel("email", "a@example.com, b@example.com")
    for n in range(200):
        worker = api.start(key=f"run-{n}")
        if n == 150:
            ok(worker.begin())
        ok(worker.stop())
        if n % 20 == 0:
            after(seconds=0.4)
    for _ in range(3):
        after(seconds=5)

    assert len({document["id"] for document in hook.documents()}) == len(hook.received) == 200
    assert not Delivery.objects.exclude(status="sent").exists()
    inboxes = [[str(document) for document in chat.documents()] for chat in chats.values()]
    inboxes += [[text_of(mail) for mail in smtp.to(f"{name}@example.com")] for name in "ab"]
    for messages in inboxes:
        assert len(messages) == 3
        assert "139 runs stopped" in messages[-1]
        assert messages[-1].index("run-150") < messages[-1].index("run-61")
        assert "http://testserver/admin/" in messages[-1]


def test_an_outage_ends_in_a_digest(api, receiver, after):
    add_channel("slack", receiver.url)
    receiver.script = [(500, "")] * 8
    for _ in range(8):
        ok(api.start().stop())
        after(seconds=10)
    for _ in range(3):
        after(seconds=30)
    assert len(receiver.received) == 9
    assert "8 runs stopped" in receiver.documents()[-1]["text"]


def test_reminders_double_end_after_five_and_share_a_thread(worker, smtp, after):
    ok(worker.stop())
    revision, hours = worker.row.revision, []
    after(seconds=0)
    for hour in range(1, 70):
        before = len(smtp.mail)
        after(hours=1)
        hours += [hour] * (len(smtp.mail) - before)
    assert hours == [1, 3, 7, 15, 31]
    first, *reminders = smtp.mail
    assert {mail["In-Reply-To"] for mail in reminders} == {first["Message-ID"]}
    assert {mail["Subject"] for mail in reminders} == {f"Re: {first['Subject']}"}
    assert worker.row.revision == revision


def test_a_snooze_puts_reminders_off(worker, approver, owner, after):
    ok(worker.stop())
    url = worker.review_url.replace("review", "snooze")
    assert owner.client.post(url, {"hours": "72"}).status_code == 403
    assert approver.client.post(url, {"hours": "8"}).status_code == 302
    assert "Snoozed until" in approver.read(worker.review_url)
    after(hours=7)
    assert "run.reminder" not in worker.event_types()
    after(hours=1)
    assert worker.event_types()[-1] == "run.reminder"


def test_a_run_that_was_decided_meanwhile_cannot_be_snoozed(worker, approver):
    ok(worker.stop()), approver.approve(worker)
    url = worker.review_url.replace("review", "snooze")
    assert "nothing to snooze" in approver.client.post(url, {"hours": "8"}, follow=True).text


def test_escalation_mails_the_group_and_grants_nothing(
    configure, api, outsider, smtp, receiver, after
):
    group = Group.objects.create(name="Managers")
    outsider.user.groups.add(group)
    configure(escalate_after=600, escalate_group=group)
    add_channel("webhook", receiver.url)
    worker = api.start()
    ok(worker.stop())
    for _ in range(3):
        after(minutes=10)
    assert [mail["To"] for mail in smtp.mail] == ["otto@example.com"]
    assert len(receiver.documents("run.escalated")) == 1
    assert outsider.attempt(worker).status_code == 403


def test_an_approval_that_nobody_claims(worker, approver, receiver, after):
    add_channel("webhook", receiver.url)
    ok(worker.stop())
    approver.approve(worker)
    for _ in range(5):
        after(hours=5)
    told = [document["type"] for document in receiver.documents()]
    assert told == ["run.stopped", "run.unclaimed", "approval.lapsed"]


def test_a_decision_drops_the_reminders_still_queued(worker, approver, receiver, clock, after):
    add_channel("webhook", receiver.url)
    ok(worker.stop())
    clock(3600)
    sweep_as_usual()
    outbox.fan_out()
    approver.decide(worker, "reject")
    after(days=2)
    assert [document["type"] for document in receiver.documents()] == ["run.stopped"]
    assert Delivery.objects.get(event__type="run.reminder").status == "dropped"


def test_those_who_were_told_can_hear_how_it_ended(api, approver, owner, receiver, smtp, after):
    add_channel("webhook", receiver.url, tell_outcome=True)
    ok(api.start().complete())
    worker = api.start(key="k")
    ok(worker.stop())
    owner.client.post(f"/admin/notifications/delivery/follow/{worker.id}/", {"follow": "yes"})
    assert "Do not email me" in owner.read(worker.review_url)
    approver.approve(worker)
    ok(worker.successor().complete())
    after(seconds=1), after(seconds=1)
    told = [document["type"] for document in receiver.documents()]
    assert told == ["run.stopped", "run.approved", "run.completed"]
    subjects = [mail["Subject"] for mail in smtp.to("olga@example.com")]
    assert subjects == ["[Runhold] Approved: k", "[Runhold] Completed: k"]


def test_alerts_of_one_instant_arrive_in_the_order_of_their_events(api, smtp, after):
    for key in "abcde":
        ok(api.start(key=key).stop())
    for _ in range(5):
        after(seconds=1)
    assert "".join(mail["Subject"][-1] for mail in smtp.mail) == "abcde"
