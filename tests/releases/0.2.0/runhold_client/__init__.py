"""The agent's side of Runhold. The same program starts a run and resumes it.

with Runhold().run(key="dispute-4711", goal="Settle the dispute") as run:
    txns = run.step("fetch", fetch_transactions)
    run.effect("credit", lambda key: bank.credit(txns[0], idempotency_key=key))
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runhold_client.aio import AsyncRun, AsyncRunhold
    from runhold_client.calls import Tool
    from runhold_client.client import Runhold
    from runhold_client.effects import idempotency_key
    from runhold_client.errors import Denied, DidNotHappen, RunClosed, RunHeld, RunholdError
    from runhold_client.run import Run

__all__ = [
    "AsyncRun",
    "AsyncRunhold",
    "Denied",
    "DidNotHappen",
    "Run",
    "RunClosed",
    "RunHeld",
    "Runhold",
    "RunholdError",
    "Tool",
    "idempotency_key",
]


def __getattr__(name: str) -> object:
    """Imported on first use, because a Claude Code hook starts this package for every tool call."""
    if name in __all__:
        for module in ("errors", "client", "calls", "effects", "aio", "run"):
            if hasattr(found := import_module(f"{__name__}.{module}"), name):
                return getattr(found, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
