"""No alert is lost, and none is doubled."""

import ssl
import time
from datetime import timedelta
from email.utils import format_datetime

import pytest
from django.db import connection
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from checkpoints.models import Event
from notifications.delivery import outbox, sender
from notifications.models import Channel, Delivery, DeliveryAttempt
from notifications.transports import webhook
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok, sweep_as_usual
from tests.support.receivers import text_of
from tests.support.threads import at_once


@pytest.fixture
def stopped(worker):
    ok(worker.stop())
    return worker


def statuses(**filters):
    return list(Delivery.objects.filter(**filters).order_by("id").values_list("status", flat=True))


def test_500_then_429_then_200_arrives_once_under_one_id(stopped, receiver, clock):
    channel = add_channel("webhook", receiver.url)
    receiver.script = [(500, "oops"), (429, "slow down", {"Retry-After": "120"})]
    for seconds, calls in [(0, 1), (2, 2), (100, 2), (30, 3), (10**6, 3)]:
        clock(seconds)
        deliver()
        assert len(receiver.received) == calls
    assert statuses() == ["sent"]
    assert [a.status_code for a in DeliveryAttempt.objects.all()] == [500, 429, 200]
    ids = {request.headers["webhook-id"] for request in receiver.received}
    assert ids == {receiver.received[0].json["id"]}
    assert len({request.headers["webhook-timestamp"] for request in receiver.received}) == 3
    assert channel.secret.startswith("whsec_")


@pytest.mark.parametrize(
    ("kind", "header", "body", "wait"),
    [
        ("slack", "date", "", 600),
        ("slack", "9" * 400, "", 86400),
        ("slack", "soon", "", 1.5),
        ("slack", "nan", "", 1.5),
        ("discord", "1", '{"retry_after": 64.5}', 64.5),
    ],
)
def test_retry_after_in_each_spelling(stopped, receiver, kind, header, body, wait):
    add_channel(kind, receiver.url)
    if header == "date":
        header = format_datetime(timezone.now() + timedelta(seconds=wait), usegmt=True)
    receiver.script = [(429, body, {"Retry-After": header})]
    deliver()
    waited = Delivery.objects.get().due_at - DeliveryAttempt.objects.get().at
    # The backoff has a jitter of a fifth, and the send itself takes some time.
    assert 0.79 * wait <= waited.total_seconds() <= wait + 10


def test_after_three_days_the_channel_is_off_and_people_are_mailed(stopped, receiver, smtp, clock):
    channel = add_channel("webhook", receiver.url, agent=stopped.row.agent, name="Ops")
    receiver.script = [(503, "down")] * 50
    began = timezone.now()
    deliver()
    while statuses(channel=channel) == ["pending"]:
        clock(channel.deliveries.get().due_at - timezone.now())
        deliver()
    assert timedelta(days=2.3) < timezone.now() - began < timedelta(days=3.7)
    channel.refresh_from_db()
    assert (channel.enabled, statuses(channel=channel)) == (False, ["failed"])

    deliver()
    assert "Three days of retries failed" in text_of(smtp.to("olga@example.com")[0])
    assert "Run stopped" in smtp.to("dana@example.com")[0]["Subject"]


@pytest.mark.parametrize(
    ("kind", "reply", "status", "stays_on"),
    [
        ("webhook", (204, ""), "sent", True),
        ("webhook", (400, "queue is full"), "pending", True),
        ("webhook", (404, ""), "pending", True),
        ("webhook", (410, ""), "failed", False),
        ("slack", (400, "invalid_payload"), "failed", True),
        ("slack", (404, "channel_not_found"), "failed", False),
        ("slack", (410, "channel_is_archived"), "failed", False),
        ("slack", (403, "<html>a proxy</html>"), "pending", True),
        ("slack", (500, "rollup_error"), "pending", True),
        ("teams", (202, ""), "sent", True),
        ("teams", (400, ""), "failed", True),
        ("discord", (404, ""), "failed", False),
    ],
)
def test_what_each_reply_means(stopped, receiver, approver, kind, reply, status, stays_on):
    channel = add_channel(kind, receiver.url)
    receiver.script = [reply]
    deliver()
    channel.refresh_from_db()
    assert (statuses(channel=channel), channel.enabled) == ([status], stays_on)
    assert ("are switched off" in approver.read("/admin/")) is not stays_on
    # An alert that no channel could deliver goes by mail instead.
    assert bool(statuses(recipient="dana@example.com")) is (status == "failed")


def test_blocks_that_slack_refuses_go_again_as_text(stopped, receiver):
    add_channel("slack", receiver.url)
    receiver.script = [(400, "invalid_blocks")]
    deliver()
    assert ["blocks" in document for document in receiver.documents()] == [True, False]
    assert statuses() == ["sent"]


def test_smtp_is_down_and_then_refuses_one_recipient(stopped, smtp, clock):
    add_channel("email", "a@example.com, gone@example.com, busy@example.com")
    smtp.close()
    deliver()
    assert statuses() == ["pending"] * 3
    smtp.refusals = {"gone@example.com": "550 No such user", "busy@example.com": "451 Later"}
    smtp.start()
    clock(60)
    deliver()
    assert statuses() == ["sent", "failed", "pending"]
    del smtp.refusals["busy@example.com"]
    clock(60)
    deliver()
    assert [mail["To"] for mail in smtp.mail] == ["a@example.com", "busy@example.com"]
    assert Delivery.objects.last().message_id in smtp.mail[0]["Message-ID"]


def test_a_claimed_delivery_returns_when_its_lease_ends(stopped, receiver, clock):
    channel = add_channel("webhook", receiver.url)
    outbox.fan_out()
    assert sender._claim(channel.pk)
    deliver()
    assert not receiver.received
    clock(sender.LEASE)
    deliver()
    assert (len(receiver.received), statuses()) == (1, ["sent"])


@pytest.mark.django_db(transaction=True)
def test_two_sweeps_and_two_senders_at_once(api, receiver, clock):
    add_channel("webhook", receiver.url)
    sweep_as_usual()
    ids = [api.start().id for _ in range(40)]
    clock(1000)

    def work():
        sweep_as_usual()
        deliver()

    at_once(work, work)
    deliver()
    assert sorted(document["data"]["run_id"] for document in receiver.documents()) == ids


def test_an_event_that_commits_late_is_not_skipped(api, receiver):
    add_channel("webhook", receiver.url)
    late, early = api.start(key="late"), api.start(key="early")
    ok(late.stop()), ok(early.stop())
    unseen = Event.objects.filter(run=late.id, type="run.stopped")
    unseen.update(pending=False)
    deliver()
    unseen.update(pending=True)
    deliver()
    assert [document["data"]["key"] for document in receiver.documents()] == ["early", "late"]


def test_a_runs_events_arrive_in_order_and_say_what_was_true_then(stopped, approver, receiver):
    types = ["run.stopped", "run.approved", "run.resumed", "run.completed"]
    add_channel("webhook", receiver.url, events=types)
    approver.approve(stopped)
    ok(stopped.successor().complete())
    deliver()
    told = [(document["type"], document["data"]["status"]) for document in receiver.documents()]
    assert told == list(zip(types, ["stopped", "approved", "running", "completed"], strict=True))


def drip_headers(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\n")
    while True:
        handler.wfile.write(b"x")
        time.sleep(0.05)


def endless_body(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        handler.wfile.write(b"x" * 65536)


@pytest.mark.parametrize("manner", ["hang", "drip", "endless"])
def test_a_call_is_bounded_in_time_and_size(stopped, receiver, monkeypatch, manner):
    monkeypatch.setattr("notifications.net.deadlines.SECONDS", 15 if manner == "endless" else 0.5)
    add_channel("webhook", receiver.url)
    receiver.script = [
        {"hang": receiver.hang, "drip": drip_headers, "endless": endless_body}[manner]
    ]
    deliver()
    attempt = DeliveryAttempt.objects.first()
    assert attempt.outcome == ("sent" if manner == "endless" else "retry")
    assert attempt.reply.startswith("xxx" if manner == "endless" else "No complete reply")
    assert len(attempt.reply) <= 200


def test_tls_is_verified(stopped, receivers, certificate, monkeypatch, clock):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    receiver = receivers(tls=context)
    add_channel("webhook", receiver.url)
    deliver()
    assert "certificate" in DeliveryAttempt.objects.first().reply
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    clock(60)
    deliver()
    assert statuses() == ["sent"]


def test_a_secret_rotates_with_an_overlap(api, receiver, clock):
    channel = add_channel("webhook", receiver.url)
    old = channel.secret
    webhook.rotate_secret(channel)

    def verified_by(secret):
        try:
            return Webhook(secret).verify(receiver.received[-1].body, receiver.received[-1].headers)
        except WebhookVerificationError:
            return None

    ok(api.start(goal="Rückbuchung 💶").stop())
    deliver()
    assert verified_by(old) == verified_by(channel.secret) == receiver.documents()[0]
    clock(timedelta(hours=25))
    ok(api.start().stop())
    deliver()
    assert (verified_by(old), bool(verified_by(channel.secret))) == (None, True)


def test_urls_and_secrets_are_in_no_table_page_or_log(stopped, receiver, administrator, caplog):
    channel = add_channel("webhook", receiver.url)
    receiver.script = [(404, "Cannot POST /services/T0/s3cr3tpath")]
    deliver()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {Channel._meta.db_table}")
        rows = str(cursor.fetchall())
    pages = ["channel/", f"channel/{channel.pk}/change/", "delivery/"]
    pages.append(f"delivery/{Delivery.objects.get().pk}/change/")
    seen = (
        rows + caplog.text + "".join(administrator.read(f"/admin/notifications/{p}") for p in pages)
    )
    assert "Cannot POST" in caplog.text
    assert "s3cr3tpath" not in seen
    assert channel.secret not in seen


@pytest.mark.django_db(transaction=True)
def test_channels_that_give_up_together_still_fall_back_to_mail(api, receiver):
    add_channel("slack", receiver.url), add_channel("slack", receiver.url)
    for told in range(1, 6):
        ok(api.start().stop())
        outbox.fan_out()
        both = Delivery.objects.filter(status="pending", recipient="")
        at_once(*[lambda one=one: outbox.give_up([one]) for one in both])
        assert len(statuses(recipient="dana@example.com")) == told


def test_a_delivery_stranded_on_a_channel_that_is_off_goes_by_mail(stopped, receiver):
    channel = add_channel("slack", receiver.url)
    outbox.fan_out()
    Channel.objects.filter(pk=channel.pk).update(enabled=False)
    deliver()
    assert statuses() == ["failed", "printed"]


def test_a_channel_that_cannot_be_decrypted_stops_no_other(stopped, receiver):
    add_channel("email", "ops@example.com")
    connection.cursor().execute(f"UPDATE {Channel._meta.db_table} SET target = 'junk'")
    add_channel("slack", receiver.url)
    deliver()
    assert (len(receiver.received), statuses(recipient="dana@example.com")) == (1, ["printed"])


def test_a_conflict_is_mailed_if_no_channel_takes_it(configure, api, receiver):
    configure(gated_effects="refund")
    add_channel("slack", receiver.url, events=["run.stopped"])
    worker = api.start()
    ok(worker.complete()), ok(worker.finish("refund"))
    deliver()
    assert statuses(event__type="effect.conflict", recipient="dana@example.com") == ["printed"]
