"""Other addresses are judged without connecting. Only our own loopback servers are dialled."""

import socket
from ipaddress import ip_network

import pytest
from urllib3.connection import HTTPConnection

from notifications.models import DeliveryAttempt
from notifications.net import outbound
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok

NOT_PUBLIC = """
    127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 198.18.0.1
    224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::ffff:127.0.0.1
    ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1
"""


@pytest.fixture
def guarded(settings):
    settings.RUNHOLD_ALLOW_PRIVATE = []


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused(guarded, address):
    assert not outbound.is_allowed(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34"])
def test_a_public_address_is_allowed(guarded, address):
    assert outbound.is_allowed(address)


def test_an_allowed_network_lets_in_only_itself(settings):
    settings.RUNHOLD_ALLOW_PRIVATE = [ip_network("10.1.0.0/16")]
    allowed = map(outbound.is_allowed, ["10.1.2.3", "::ffff:10.1.2.3", "10.2.0.1"])
    assert list(allowed) == [True, True, False]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_the_dialled_address_is_checked_however_it_is_spelt(guarded, worker, receiver, host):
    add_channel("webhook", f"http://{host}:{receiver.port}/in")
    ok(worker.stop())
    deliver()
    assert "RUNHOLD_ALLOW_PRIVATE" in DeliveryAttempt.objects.get().reply
    assert not receiver.received


def test_redirects_and_proxies_are_not_followed(receivers, monkeypatch):
    first, elsewhere = receivers(), receivers()
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{elsewhere.port}")
    first.script = [(307, "", {"Location": elsewhere.url})]
    assert outbound.request("POST", first.url).status == 307
    assert not elsewhere.received


def rename_the_private_method(monkeypatch):
    dial = HTTPConnection._new_conn
    monkeypatch.setattr(HTTPConnection, "connect", lambda self: setattr(self, "sock", dial(self)))


def stop_calling_our_adapter(monkeypatch):
    monkeypatch.delattr(outbound._GuardedAdapter, "get_connection_with_tls_context")


@pytest.mark.parametrize("library_change", [rename_the_private_method, stop_calling_our_adapter])
def test_if_the_guard_does_not_run_nothing_is_dialled(guarded, monkeypatch, library_change):
    library_change(monkeypatch)
    monkeypatch.setattr("notifications.net.deadlines.SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(outbound.Unreachable, match="address guard did not run"):
            outbound.request("POST", f"http://127.0.0.1:{listener.getsockname()[1]}/in")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
