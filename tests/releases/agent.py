"""An agent written against 0.1.0, and so never brought up to date. It can die after paying."""

import os
import signal
import sys

import runhold_client
from runhold_client import RunHeld, Runhold

key, fate = sys.argv[1:]


def pay(idempotency_key):
    print("paid", flush=True)
    return "CR-1"


print(runhold_client.__file__, file=sys.stderr)
try:
    with Runhold().run(key=key, goal=f"Settle {key}", idle_timeout=5) as run:
        amount = run.step("fetch", lambda: 40)
        receipt = run.effect("credit", pay, args={"amount": amount})
        if fate == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        print(run.step("summarise", lambda: f"{receipt} for {amount}"))
except RunHeld:
    print("held")
