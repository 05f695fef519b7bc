"""Alerts through an outage: kept, in order, and true when they arrive."""

import base64

import pytest
from django.contrib.auth.models import User

from notifications.delivery import retries
from notifications.models import Channel, Delivery, DeliveryAttempt
from notifications.net import outbound
from notifications.rendering import sandbox
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok
from tests.support.receivers import text_of

CHANNELS = "/admin/notifications/channel/"
EVENTS = ["run.stopped", "run.approved", "run.rejected"]


def test_a_mended_channel_offers_what_it_missed(
    worker, approver, administrator, receiver, smtp, settle
):
    channel = add_channel("webhook", receiver.url, events=EVENTS)
    receiver.script = [(410, "gone")]
    ok(worker.stop()), settle()
    approver.approve(worker), settle()
    assert "Ask an administrator" in text_of(smtp.to("olga@example.com")[0])
    assert "Mend it" in text_of(smtp.to("root@example.com")[0])

    url, form = f"{CHANNELS}{channel.pk}/", {"enabled": "on", "events": EVENTS}
    assert "2 alerts from" in administrator.client.post(f"{url}change/", form, follow=True).text
    settle()
    assert len(receiver.received) == 1
    for _ in range(2):
        administrator.client.post(f"{url}missed/", {"send": ""}), settle()
    assert [each["type"] for each in receiver.documents()[1:]] == EVENTS[:2]


def test_kept_alerts_expire(api, receiver, clock):
    channel = add_channel("webhook", receiver.url, enabled=False)
    for _ in range(2):
        clock(15 * 86400), ok(api.start().stop()), deliver()
    assert sorted(channel.deliveries.values_list("status", flat=True)) == ["discarded", "kept"]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_approvers_are_mailed_when_no_channel_takes_a_stop(
    worker, receiver, smtp, clock, settle, status
):
    add_channel("slack", receiver.url)
    receiver.script = [(status, "no")] * 20
    ok(worker.stop()), settle()
    assert smtp.mail == []
    clock(180), settle()
    assert [mail["To"] for mail in smtp.mail] == ["dana@example.com"]


def test_a_teams_flow_that_is_off_is_a_dead_channel(worker, receiver):
    add_channel("teams", receiver.url)
    receiver.script = [(400, '{"error": {"code": "WorkflowTriggerIsNotEnabled"}}')]
    ok(worker.stop()), deliver()
    assert not Channel.objects.get(kind="teams").enabled


@pytest.mark.parametrize("kind", ["webhook", "discord"])
def test_a_later_alert_never_overtakes_a_retry(worker, approver, receiver, settle, clock, kind):
    add_channel(kind, receiver.url, events=EVENTS)
    receiver.script = [(500, "down")] * 2
    ok(worker.stop()), deliver(), clock(1.1)
    approver.decide(worker, "reject"), settle(), settle()
    first, second = (request.body.decode() for request in receiver.received[2:])
    assert ("Run stopped" in first, "Rejected:" in second) == (True, True)
    is_for_people = kind == "discord"
    assert ("since rejected" in first) == is_for_people
    assert "Review the run" not in first
    assert receiver.received[0].headers["User-Agent"].startswith("DiscordBot (") == is_for_people


def test_a_digest_does_not_count_rejected_runs_as_stopped(api, approver, receiver):
    add_channel("slack", receiver.url)
    workers = [api.start() for _ in range(7)]
    for each in workers:
        ok(each.stop())
    approver.decide(workers[0], "reject"), deliver()
    assert "*Run stopped:* 6\n*Stopped, since rejected:* 1" in receiver.documents()[0]["text"]


def test_a_person_on_two_lists_gets_one_mail(worker, smtp, settle):
    add_channel("email", "approvers"), add_channel("email", "DANA@example.com")
    ok(worker.stop()), settle()
    assert len(smtp.mail) == 1


def test_mail_goes_once_the_address_and_the_sender_are_mended(worker, smtp, settle):
    User.objects.update(email="")
    ok(worker.stop()), settle()
    User.objects.filter(username="dana").update(email="dana@example.com")
    smtp.refusals["dana@example.com"] = "553 5.7.1 Sender address rejected"
    assert retries.retry_now(Delivery.objects.filter(status="failed")) == 1
    deliver()
    assert DeliveryAttempt.objects.last().reply == "5.7.1 Sender address rejected"
    smtp.refusals.clear(), settle()
    assert len(smtp.to("dana@example.com")) == 1


def test_a_burst_keeps_its_own_wording(api, receiver):
    add_channel("webhook", receiver.url, wording="Ours: {{ status }}")
    for _ in range(32):
        ok(api.start().stop())
    while Delivery.objects.filter(status="sent").count() < 32:
        deliver()
    assert {each["data"]["message"] for each in receiver.documents()} == {"Ours: stopped"}


def test_wording_keeps_the_break_after_a_line_of_text():
    source = "a{% if 1 %}b{% endif %}\r\n{% for x in 'cd' %}\r\n{{ x }}\r\n{% endfor %}"
    assert sandbox.answer(source, {}) == {"text": "ab\nc\nd"}


def test_a_test_saves_the_edits_and_reaches_every_address(administrator, smtp):
    channel = add_channel("email", "old@example.com", failing=True)
    addresses = [f"{name}@example.com" for name in "abcde"]
    form = {"new_target": ", ".join(addresses), "enabled": "on", "events": EVENTS}
    form |= {"_test": "", "test_event": "run.approved"}
    administrator.client.post(f"{CHANNELS}{channel.pk}/change/", form)
    assert sorted(mail["To"] for mail in smtp.mail) == addresses
    assert "Approved" in smtp.mail[0]["Subject"]
    assert "Failing" not in administrator.read(CHANNELS)


@pytest.mark.parametrize(
    ("kind", "target", "error"),
    [
        ("discord", "https://hooks.slack.com/services/T/B/X", "This URL is Slack"),
        ("slack_app", "C1", "Give the bot token"),
        ("email", "a@example.com b@example.com", "b@example.com"),
        ("ntfy", "https://ntfy.sh", "Give the topic"),
    ],
)
def test_the_add_form_names_what_is_wrong(administrator, kind, target, error):
    blank = administrator.read(f"{CHANNELS}add/")
    assert blank.count(" checked") == 6
    form = {"kind": kind, "new_target": target, "events": EVENTS}
    errors = administrator.client.post(f"{CHANNELS}add/", form).context["errors"]
    assert error in str(errors)


def test_calls_go_through_the_proxy_and_the_guard_still_refuses(receivers, settings):
    proxy, target = receivers(), receivers()
    settings.RUNHOLD_PROXY_URL = f"http://ops:secret@127.0.0.1:{proxy.port}"
    assert outbound.request("POST", target.url).status == 200
    [call] = proxy.received
    assert call.path == target.url
    assert base64.b64decode(call.headers["Proxy-Authorization"].split()[1]) == b"ops:secret"
    # This stand-in knows no CONNECT.
    with pytest.raises(outbound.Unreachable, match="The proxy answered 501"):
        outbound.request("POST", target.url.replace("http", "https"))

    settings.RUNHOLD_ALLOW_PRIVATE = []
    for host in ("127.0.0.1", "localhost", "2130706433"):
        with pytest.raises(outbound.AddressRefused):
            outbound.request("POST", f"http://{host}:{target.port}/")
    assert (len(proxy.received), target.received) == (1, [])


def test_the_owner_is_told_when_no_approver_has_an_address(worker, approver, smtp, settle):
    User.objects.filter(pk=approver.user.pk).update(email="")
    ok(worker.stop()), settle()
    assert len(smtp.to("olga@example.com")) == 1


def test_a_channel_can_ask_how_each_stop_ended(worker, approver, receiver, settle):
    add_channel("webhook", receiver.url, events=["run.stopped"], tell_outcome=True)
    ok(worker.stop()), settle()
    approver.decide(worker, "reject"), settle()
    assert [each["type"] for each in receiver.documents()] == ["run.stopped", "run.rejected"]
