from django.test import Client

from checkpoints.models import Agent
from notifications.models import Channel, Delivery
from tests.support.alerts import add_channel, deliver
from tests.support.doors import Api, ok, refused


def subscribe(api, url, event="run.stopped"):
    return api.post("/subscriptions", {"url": url, "event": event})


def unsubscribe(api, subscription):
    headers = {"Authorization": f"Bearer {api.token}"}
    return Client().delete(f"/api/v1/subscriptions/{subscription['id']}", headers=headers)


def test_a_subscription_hears_its_own_agent_until_it_ends(api, owner, receiver, administrator):
    other = Api(Agent.objects.create(name="other", owner=owner.user))
    subscription = ok(subscribe(api, receiver.url), 201)
    assert ok(subscribe(api, receiver.url)) == subscription
    assert "Subscription to run.stopped" in administrator.read("/admin/notifications/channel/")
    ok(api.start(key="ours").stop()), ok(other.start(key="theirs").stop())
    deliver()

    [live], [listed] = receiver.documents(), ok(api.get("/alerts", type="run.stopped"))
    assert live["data"]["key"] == "ours"
    assert {**listed, "id": live["id"]} == live
    # The approvers are still mailed.
    assert Delivery.objects.filter(recipient="dana@example.com").exists()

    refused(unsubscribe(other, subscription), 404, "not_found")
    assert unsubscribe(api, subscription).status_code == 204
    ok(api.start().stop())
    deliver()
    assert len(receiver.received) == 1


def test_a_410_ends_it_quietly(api, receiver, administrator):
    ok(subscribe(api, receiver.url, "run.completed"))
    receiver.script = [(410, "")]
    ok(api.start().complete())
    deliver()
    assert not Channel.objects.get(origin="subscription").enabled
    assert "switched off" not in administrator.read("/admin/")


def test_subscriptions_are_behind_the_address_guard(api, receiver, settings):
    settings.RUNHOLD_ALLOW_PRIVATE = []
    assert (
        "RUNHOLD_ALLOW_PRIVATE" in refused(subscribe(api, receiver.url), 422, "invalid")["detail"]
    )
    refused(subscribe(api, "file:///etc/passwd"), 422, "invalid")
    ok(subscribe(api, f"http://2130706433:{receiver.port}/"))
    ok(api.start().stop())
    deliver()
    assert not receiver.received


def test_a_token_cannot_remove_an_administrators_channel(api, agent):
    channel = Channel.objects.create(kind="webhook", target="https://example.com", agent=agent)
    refused(unsubscribe(api, {"id": channel.pk}), 404, "not_found")


def test_revoking_a_token_ends_its_subscriptions(api, agent, owner, receiver):
    worker = Api(agent).start()
    ok(subscribe(api, receiver.url))
    owner.client.post(
        f"/admin/checkpoints/agent/{agent.pk}/connect/", {"revoke": agent.tokens.earliest("id").pk}
    )
    ok(worker.stop())
    deliver()
    assert not receiver.received


def test_a_subscription_does_not_count_as_having_told_people(api, receivers):
    slack = receivers()
    slack.script = [(410, "channel_is_archived")]
    add_channel("slack", slack.url), ok(subscribe(api, receivers().url))
    ok(api.start().stop())
    deliver()
    assert Delivery.objects.filter(recipient="dana@example.com").exists()
