"""An agent that logs what it executes, and signals itself at a chosen point."""

import os
import signal
import sys

from runhold_client import Runhold

key, log, point, signal_name = sys.argv[1:]


def reach(here):
    if here == point:
        os.kill(os.getpid(), getattr(signal, signal_name))


def execute(what):
    with open(log, "a") as file:  # noqa: PTH123
        file.write(f"{what}\n")
    return what


def pay(idempotency_key):
    reach("inside, unpaid")
    execute("pay")
    reach("inside, paid")


with Runhold().run(key=key, goal="Settle the dispute", idle_timeout=2) as run:
    run.step("fetch", lambda: execute("fetch"))
    reach("before")
    run.effect("credit", pay, args={"amount": 40})
    reach("after")
    run.step("summarise", lambda: execute("summarise"))
