"""An agent process. It reads run keys, and reports each acknowledgement as a line of JSON."""

import json
import os
import random
import secrets
import sys
import threading
import time
from contextlib import suppress

import requests

from runhold_client import Denied, RunClosed, RunHeld, Runhold
from runhold_client.run import Run

IDLE_TIMEOUT = 8
GATED = "large-payment"
# Dealt in turn, so that a short drill has every plot too.
PLOTS = ["slow", "gated", "capped", "reply-lost", "request-lost", "gated", "capped"]
PLOTS += ["edited", "denied", "model", "background", "model", "background"]
PLOTS += ["plain"] * 7
ASKED, EDITED = 40, 25


class LineDropped(Exception):
    """The agent cannot tell whether the bank took the payment."""


def key_of(number: int) -> str:
    return f"{number}.{PLOTS[number % len(PLOTS)]}"


def tell(kind: str, **fields: object) -> None:
    # One short write is atomic, and stays in the pipe if this process is killed.
    os.write(1, json.dumps({"kind": kind, **fields}).encode() + b"\n")


class Task:
    def __init__(self, run: Run, key: str, bank: str, seed: str) -> None:
        self.run, self.key, self.bank = run, key, bank
        self.plot = key.partition(".")[2]
        # These go wrong once, so that the run can end.
        self.mishap = self.plot if run.attempt == 1 else None
        self.unsaved: list[str] = []
        self.random = random.Random(f"{seed} {key} {run.attempt}")

    def perform(self) -> None:
        with self.run:
            tell("hold", key=self.key, attempt=self.run.attempt, at=time.time())
            self.acknowledged("run.started" if self.run.attempt == 1 else "run.resumed")
            # A slow step outlasts the timeout, so only heartbeats keep its run alive.
            self.step("fetch", IDLE_TIMEOUT + 2 if self.mishap == "slow" else self.pause())
            self.pay()
            if self.mishap in ("capped", "model"):
                self.run.stop("budget_cap")
                self.acknowledged("run.stopped")
                return
            self.step("file", self.pause())
        self.steps_are_saved()
        self.acknowledged("run.completed")

    def step(self, name: str, seconds: float) -> None:
        fresh = secrets.token_hex(8)

        def work() -> str:
            time.sleep(seconds)
            return fresh

        if self.run.step(name, work) == fresh:
            self.unsaved.append(fresh)
        if self.plot != "background":
            self.steps_are_saved()

    def steps_are_saved(self) -> None:
        """With background saves, only a begin, a stop or a completion vouches for the steps."""
        while self.unsaved:
            self.acknowledged("checkpoint.saved", self.unsaved.pop())

    def pay(self) -> None:
        receipt = secrets.token_hex(8)

        def send(args: dict[str, object], idempotency_key: str) -> str:
            self.steps_are_saved()
            self.acknowledged("effect.begun")
            if self.plot == "denied" or (self.plot == "edited" and args["amount"] != EDITED):
                tell("forbidden", key=self.key)
            time.sleep(self.pause())
            if self.mishap == "request-lost":
                raise LineDropped
            with requests.Session() as http:
                http.trust_env = False
                headers = {"Idempotency-Key": idempotency_key}
                http.post(self.bank, self.key, headers=headers, timeout=60).raise_for_status()
            if self.mishap == "reply-lost":
                raise LineDropped
            return receipt

        name = GATED if self.plot in ("gated", "edited", "denied") else "payment"
        with suppress(Denied):
            if self.plot == "model":
                # A model that lost its context words its call anew. Its reply is a step, so that
                # a resume after the review makes the call that was reviewed.
                wording = self.run.step(f"reply-{min(self.run.attempt, 2)}", lambda: receipt)
                result = self.run.call("pay", {"amount": ASKED, "why": wording}, send)
            else:
                result = self.run.effect(name, send, args={"amount": ASKED}, editable=["amount"])
            if result == receipt:
                self.acknowledged("effect.done", receipt)

    def pause(self) -> float:
        return self.random.uniform(0, 0.5)

    def acknowledged(self, type: str, value: str = "") -> None:
        tell("write", key=self.key, attempt=self.run.attempt, type=type, value=value)


def carry(client: Runhold, key: str, bank: str, seed: str) -> None:
    run = None
    try:
        goal, background = "Pay the customer once", key.endswith("background")
        run = client.run(key=key, goal=goal, idle_timeout=IDLE_TIMEOUT, background_saves=background)
        with suppress(LineDropped):
            Task(run, key, bank, seed).perform()
    except RunHeld as held:
        if run is None and held.code == "approval_required":
            tell("refused", key=key)
    except RunClosed:
        tell("closed", key=key)
    except Exception as error:
        tell("surprise", key=key, error=repr(error)[:500])
    tell("left", key=key, attempt=run.attempt if run else 0)


def main(bank: str, seed: str) -> None:
    client = Runhold()
    for line in sys.stdin:
        threading.Thread(target=carry, args=(client, line.strip(), bank, seed), daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
