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

from runhold_client import RunClosed, RunHeld, Runhold
from runhold_client.run import Run

IDLE_TIMEOUT = 8
GATED = "large-payment"
# Dealt in turn, so that a short drill has every plot too.
PLOTS = ["slow", "gated", "capped", "reply-lost", "request-lost", "gated", "capped"]
PLOTS += ["plain"] * 13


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
        self.random = random.Random(f"{seed} {key} {run.attempt}")

    def perform(self) -> None:
        with self.run:
            tell("hold", key=self.key, attempt=self.run.attempt, at=time.time())
            self.acknowledged("run.started" if self.run.attempt == 1 else "run.resumed")
            # A slow step outlasts the timeout, so only heartbeats keep its run alive.
            self.step("fetch", IDLE_TIMEOUT + 2 if self.mishap == "slow" else self.pause())
            self.pay()
            if self.mishap == "capped":
                self.run.stop("budget_cap")
                self.acknowledged("run.stopped")
                return
            self.step("file", self.pause())
        self.acknowledged("run.completed")

    def step(self, name: str, seconds: float) -> None:
        fresh = secrets.token_hex(8)

        def work() -> str:
            time.sleep(seconds)
            return fresh

        if self.run.step(name, work) == fresh:
            self.acknowledged("checkpoint.saved", fresh)

    def pay(self) -> None:
        receipt = secrets.token_hex(8)

        def send(idempotency_key: str) -> str:
            self.acknowledged("effect.begun")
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

        name = GATED if self.plot == "gated" else "payment"
        if self.run.effect(name, send, args={"amount": 40}) == receipt:
            self.acknowledged("effect.done", receipt)

    def pause(self) -> float:
        return self.random.uniform(0, 0.5)

    def acknowledged(self, type: str, value: str = "") -> None:
        tell("write", key=self.key, attempt=self.run.attempt, type=type, value=value)


def carry(client: Runhold, key: str, bank: str, seed: str) -> None:
    run = None
    try:
        run = client.run(key=key, goal="Pay the customer once", idle_timeout=IDLE_TIMEOUT)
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
