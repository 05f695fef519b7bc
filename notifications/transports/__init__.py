"""One module a transport. A module here that sets TRANSPORT is found by itself."""

import pkgutil
import sys
from functools import cache
from importlib import import_module

from notifications.transports.base import Transport

# A transport that was written for release 0.1.0 imports these modules by their names of that time.
FORMER_NAMES = {
    "checkpoints.text": "checkpoints.common.text",
    "notifications.messages": "notifications.rendering.messages",
    "notifications.outbound": "notifications.net.outbound",
    "notifications.wording": "notifications.rendering.wording",
}


@cache
def _all() -> dict[str, Transport]:
    for former, present in FORMER_NAMES.items():
        sys.modules[former] = import_module(present)
    modules = (import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    found = (module.TRANSPORT for module in modules if hasattr(module, "TRANSPORT"))
    return {transport.name: transport for transport in found}


def named(name: str) -> Transport:
    return _all()[name]


def follow_ups() -> dict[str, tuple[str, ...]]:
    """By kind, for the transports that have any."""
    return {name: each.follow_ups for name, each in _all().items() if each.follow_ups}


def known_to_serve(url: str) -> Transport | None:
    return next((each for each in _all().values() if url.startswith(each.known_urls)), None)


def choices() -> list[tuple[str, str]]:
    return [(transport.name, transport.label) for transport in _all().values()]
