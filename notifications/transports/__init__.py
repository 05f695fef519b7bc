"""One module a transport. A module here that sets TRANSPORT is found by itself."""

import pkgutil
from functools import cache
from importlib import import_module

from notifications.transports.base import Transport


@cache
def _all() -> dict[str, Transport]:
    modules = (import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    found = (module.TRANSPORT for module in modules if hasattr(module, "TRANSPORT"))
    return {transport.name: transport for transport in found}


def named(name: str) -> Transport:
    return _all()[name]


def choices() -> list[tuple[str, str]]:
    return [(transport.name, transport.label) for transport in _all().values()]
