"""The one way out over HTTP: public addresses only, no redirects, bounded in time and size.

requests-hardened was the other candidate. It cannot allow chosen networks or bound a whole call.
"""

import os
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import requests
import urllib3
from django.conf import settings
from requests.adapters import HTTPAdapter

from notifications.net.deadlines import Deadline

LONGEST_REPLY = 4096
CONNECT_SECONDS = 5
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not public, although Python's table calls parts of them global in some releases.
_SPECIAL = [ip_network("192.0.0.0/24"), ip_network("2001::/23")]
# urllib3 sets its socket options before it connects, and no system has this one. So if a release
# of it, or of requests, ever dials without going through `_dial`, that call reaches nobody.
_NO_SUCH_OPTION = (socket.SOL_SOCKET, -1, 0)
_GUARD_DID_NOT_RUN = (
    "Nothing was sent, because the address guard did not run. "
    "Install the versions of requests and urllib3 that Runhold's constraints.txt names."
)


class Unreachable(Exception):
    """No reply came. The message never holds the URL, which is a secret."""


class AddressRefused(Unreachable):
    pass


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    text: str


def request(
    method: str,
    url: str,
    body: bytes = b"",
    headers: Mapping[str, str] = {},
    longest_reply: int = LONGEST_REPLY,
) -> Reply:
    unprepared = requests.Request(method, url, {"User-Agent": "Runhold", **headers}, data=body)
    trusted = os.environ.get("REQUESTS_CA_BUNDLE") or True
    proxy = settings.RUNHOLD_PROXY_URL
    proxies = {"all": proxy} if proxy else {}
    with Deadline() as deadline:
        # An adapter without a session follows no redirect, and reads no HTTP_PROXY or .netrc.
        adapter = _GuardedAdapter(deadline, to_proxy=bool(proxy))
        try:
            prepared, timeout = unprepared.prepare(), (CONNECT_SECONDS, deadline.seconds)
            if proxy:
                _refuse_if_private(urllib3.util.parse_url(str(prepared.url)).host or "")
            with adapter.send(prepared, True, timeout, trusted, proxies=proxies) as response:
                # Headers that were cut off look complete to the parser.
                if deadline.passed:
                    raise TimeoutError
                text = _start_of(response, longest_reply)
                return Reply(response.status_code, response.headers, text)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            if isinstance(error, requests.ConnectionError) and not adapter.guard_ran:
                raise Unreachable(_GUARD_DID_NOT_RUN) from None
            if isinstance(error, requests.exceptions.ProxyError):
                raise Unreachable(_proxys_refusal(error, deadline)) from None
            raise Unreachable(_cause(error, deadline)) from None
        finally:
            adapter.close()


def _refuse_if_private(host: str) -> None:
    """The proxy looks the name up again, so only what resolves here can be checked."""
    name = host.strip("[]").rstrip(".")
    try:
        answers = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
        addresses = [str(answer[4][0]) for answer in answers]
    except socket.gaierror:
        addresses = ["127.0.0.1"] if name.endswith(".localhost") else []
    for address in addresses:
        if not is_allowed(address):
            raise AddressRefused(refusal_of(address))


def _proxys_refusal(error: BaseException, deadline: Deadline) -> str:
    if status := re.search(r"Tunnel connection failed: (\d+)", str(error)):
        return f"The proxy answered {status[1]}."
    return f"The proxy was not reached. {_cause(error, deadline)}"


def is_allowed(text: str) -> bool:
    address = _unwrapped(ip_address(text.partition("%")[0]))
    if any(address in network for network in settings.RUNHOLD_ALLOW_PRIVATE):
        return True
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not special


def refusal_of(address: str) -> str:
    return f"{address} is not a public address. To allow it, add it to RUNHOLD_ALLOW_PRIVATE."


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 form would really reach."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address


def _dial(host: str, port: int, deadline: Deadline, to_proxy: bool = False) -> socket.socket:
    """Look the name up once and connect to what was checked, so DNS cannot swap it."""
    answers = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    allowed = [answer for answer in answers if to_proxy or is_allowed(str(answer[4][0]))]
    if not allowed:
        raise AddressRefused(refusal_of(str(answers[0][4][0])))
    failure = OSError()
    for family, kind, protocol, _, address in allowed:
        connection = socket.socket(family, kind, protocol)
        try:
            deadline.watch(connection)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.settimeout(CONNECT_SECONDS)
            connection.connect(address)
        except OSError as error:
            connection.close()
            failure = error
        else:
            return connection
    raise failure


class _GuardedAdapter(HTTPAdapter):
    def __init__(self, deadline: Deadline, to_proxy: bool = False) -> None:
        self.deadline, self.to_proxy = deadline, to_proxy
        self.guard_ran = False
        super().__init__(pool_connections=1, pool_maxsize=1)

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        kwargs["socket_options"] = [_NO_SUCH_OPTION]
        super().init_poolmanager(*args, **kwargs)

    def dial(self, host: str, port: int) -> socket.socket:
        self.guard_ran = True
        return _dial(host, port, self.deadline, self.to_proxy)

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        unguarded = pool.ConnectionCls

        def guarded(**options: Any) -> Any:
            connection = unguarded(**options)
            host, port = connection.host, connection.port
            connection._new_conn = lambda: self.dial(host, port)
            return connection

        pool.ConnectionCls = guarded
        return pool


def _start_of(response: requests.Response, longest: int) -> str:
    # The status is the answer. A body that breaks off does not undo it.
    with suppress(OSError, urllib3.exceptions.HTTPError):
        return str(response.raw.read(longest, decode_content=False), errors="replace")
    return ""


def _cause(error: BaseException, deadline: Deadline) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    if deadline.passed or isinstance(error, TimeoutError):
        return "No complete reply came in time."
    return f"No reply: {getattr(error, 'strerror', None) or type(error).__name__}."
