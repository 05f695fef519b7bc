"""A fault in Runhold's own code loses no alert, and holds up no other run's."""

from notifications import transports
from notifications.delivery.routing import Router
from notifications.models import DeliveryAttempt
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok


def test_an_event_that_cannot_be_routed_waits_while_the_others_go(api, receiver, monkeypatch):
    add_channel("webhook", receiver.url)
    for key in ("before", "faulty", "after"):
        ok(api.start(key=key).stop())
    as_usual = Router.deliveries

    def faulty(router, event):
        if event.run.key == "faulty":
            raise KeyError("a fault")
        return as_usual(router, event)

    def told():
        return sorted(each["data"]["key"] for each in receiver.documents())

    with monkeypatch.context() as patch:
        patch.setattr(Router, "deliveries", faulty)
        deliver()
    assert told() == ["after", "before"]
    deliver()
    assert told() == ["after", "before", "faulty"]


def test_a_transport_that_raises_is_tried_again(worker, receiver, clock, monkeypatch):
    add_channel("webhook", receiver.url)
    with monkeypatch.context() as patch:
        patch.setattr(transports.named("webhook"), "deliver", lambda parcel: 1 / 0)
        ok(worker.stop()), deliver()
    assert "ZeroDivisionError" in str(list(DeliveryAttempt.objects.values()))
    clock(60), deliver()
    assert [each["type"] for each in receiver.documents()] == ["run.stopped"]
