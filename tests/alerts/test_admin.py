import pytest

from notifications.models import Channel, Delivery
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok

CHANNELS, DELIVERIES = "/admin/notifications/channel/", "/admin/notifications/delivery/"


def test_adding_a_webhook_shows_its_secret_once(administrator, receiver):
    form = {"kind": "webhook", "new_target": f" {receiver.url} ", "events": "run.stopped"}
    page = administrator.client.post(f"{CHANNELS}add/", form).text
    channel = Channel.objects.get()
    assert (channel.target, channel.secret in page) == (receiver.url, True)
    rotated = administrator.client.post(f"{CHANNELS}{channel.pk}/rotate/").text
    assert Channel.objects.get().old_secret == channel.secret
    assert Channel.objects.get().secret in rotated


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"new_target": "ftp://x"}, "whole URL"),
        ({"wording": "{{ gaol }}"}, "gaol"),
        ({"events": []}, "required"),
    ],
)
def test_a_wrong_channel_is_explained(administrator, receiver, fields, says):
    form = {"kind": "slack", "new_target": receiver.url, "events": "run.stopped", **fields}
    assert says in administrator.client.post(f"{CHANNELS}add/", form).text
    assert not Channel.objects.exists()


@pytest.mark.parametrize("built_in", [False, True])
def test_rewording_keeps_the_target_and_shows_a_preview(administrator, receiver, built_in):
    channel = Channel.built_in() if built_in else add_channel("slack", receiver.url)
    url = f"{CHANNELS}{channel.pk}/change/"
    form = {"events": "run.stopped", "enabled": "on", "wording": "Look at {{ key }}!"}
    assert administrator.client.post(url, form).status_code == 302
    assert Channel.objects.get().target == channel.target
    assert "Look at example-4711!" in administrator.read(url)


@pytest.mark.parametrize(
    ("reply", "says"),
    [((200, "ok"), "accepted: 200 ok"), ((404, "no_service"), "not delivered: 404 no_service")],
)
def test_send_a_test_shows_the_real_outcome(administrator, receiver, reply, says):
    channel = add_channel("slack", receiver.url)
    receiver.script = [reply]
    assert says in administrator.client.post(f"{CHANNELS}{channel.pk}/test/", follow=True).text
    assert "This is a test" in receiver.documents()[0]["text"]


def test_a_mended_channel_is_switched_on_and_retried(worker, administrator, receiver, clock):
    channel = add_channel("webhook", receiver.url)
    receiver.script = [(410, "gone for good")]
    ok(worker.stop())
    deliver()
    delivery = channel.deliveries.get()
    assert "gone for good" in administrator.read(f"{DELIVERIES}{delivery.pk}/change/")

    form = {"events": "run.stopped", "enabled": "on"}
    administrator.client.post(f"{CHANNELS}{channel.pk}/change/", form)
    assert "switched off" not in administrator.read("/admin/")
    administrator.client.post(DELIVERIES, {"action": "retry_now", "_selected_action": delivery.pk})
    deliver()
    assert channel.deliveries.get().status == "sent"
    assert len({request.headers["webhook-id"] for request in receiver.received}) == 1


def test_removing_a_channel_loses_no_alert(worker, administrator, receiver):
    channel = add_channel("webhook", receiver.url)
    receiver.script = [(500, "")] * 9
    ok(worker.stop())
    deliver()
    remove = (f"{CHANNELS}{channel.pk}/delete/", {"post": "yes"})
    assert "Switch the channel off first" in administrator.client.post(*remove).text
    administrator.client.post(f"{CHANNELS}{channel.pk}/change/", {"events": "run.stopped"})
    assert administrator.client.post(*remove).status_code == 302
    assert Delivery.objects.get().recipient == "dana@example.com"


def test_only_administrators_touch_channels(approver, receiver):
    channel = add_channel("webhook", receiver.url)
    for path in ("test/", "rotate/", "change/"):
        assert approver.client.post(f"{CHANNELS}{channel.pk}/{path}").status_code == 403
    assert approver.client.get(DELIVERIES).status_code == 403


def test_links_to_loopback_are_warned_of(administrator, receiver, settings):
    add_channel("slack", receiver.url)
    assert "RUNHOLD_BASE_URL" not in administrator.read(CHANNELS)
    settings.RUNHOLD_BASE_URL = "http://127.0.0.1:8000"
    assert "RUNHOLD_BASE_URL" in administrator.read(CHANNELS)
