# mypy: allow-untyped-calls
"""The faults, and the order in which a seed deals them."""

import os
import random
import signal
import time
from contextlib import suppress

import redis
import requests

from benchmarks.drill.agent import IDLE_TIMEOUT
from benchmarks.drill.canary import Canary
from benchmarks.drill.clocks import Clocks
from benchmarks.drill.fleet import Fleet
from benchmarks.drill.records import Records
from tests.support.services import Postgres, Redis, eventually
from tests.support.site import Site

# Each is dealt once, and the rest are drawn by these weights. Long outages are dear in time.
EVERYWHERE = {
    "kill agent": 40,
    "kill web": 12,
    "kill worker": 14,
    "kill beat": 14,
    "long outage of web": 0,
    "long outage of serve": 0,
    "step clock back": 0,
    "step clock forward": 0,
}
WITH_SERVICES = {
    "restart Redis": 8,
    "flush Redis": 8,
    "restart PostgreSQL": 6,
    "long outage of PostgreSQL": 0,
    # SQLite has one machine, and so one clock.
    "skew clock of web": 0,
}
STEP, SKEW = 3600, 4
OUTAGE = IDLE_TIMEOUT + 2
# Every live agent sends a heartbeat within this time.
HEARD_WITHIN = IDLE_TIMEOUT / 4 + 1


def kinds(stack: str) -> dict[str, int]:
    return EVERYWHERE | (WITH_SERVICES if stack == "postgres" else {})


def deal(stack: str, count: int, chance: random.Random) -> list[str]:
    weights = kinds(stack)
    drawn = chance.choices(list(weights), list(weights.values()), k=count)
    deck = [*weights, *drawn][:count]
    chance.shuffle(deck)
    return deck


class Saboteur:
    def __init__(
        self,
        site: Site,
        services: tuple[Postgres, Redis] | None,
        clocks: Clocks,
        canary: Canary,
        fleet: Fleet,
        records: Records,
        chance: random.Random,
    ) -> None:
        self.site, self.fleet, self.records, self.chance = site, fleet, records, chance
        self.clocks, self.canary = clocks, canary
        if services:
            self.postgres, self.redis = services
        self._all_heard_at = 0.0

    def await_turn(self, fault: str) -> None:
        """Runhold promises one fresh timeout for each silence, so two outages must not merge."""
        if _silences_agents(fault):
            time.sleep(max(self._all_heard_at - time.monotonic(), 0))

    def inflict(self, fault: str) -> None:
        self.records.faults.append((fault, time.time()))
        held = self.fleet.holding()
        match fault.split():
            case ["kill", "agent"]:
                self.fleet.kill_one(self.chance)
            case ["kill", part]:
                self._kill(part)
            case [_, "clock", *_]:
                self._move_clock(fault)
            case ["flush", "Redis"]:
                with redis.Redis.from_url(self.redis.url) as broker:
                    broker.flushall()
            case ["restart", "Redis"]:
                self.redis.close()
                self.redis.start()
            case ["restart", "PostgreSQL"]:
                self._stop_postgres(0)
            case [*_, "PostgreSQL"]:
                self._stop_postgres(OUTAGE)
            case [*_, "web"]:
                self._keep_web_down()
            case [*_, "serve"]:
                self._keep_serve_down()
        if fault.startswith("long outage"):
            self.records.held_through_outage += held
            # A sweep must come before the agents' retries, or the fresh timeout goes untested.
            with self.fleet.paused():
                eventually(self.site.is_ready, what=f"a sweep after: {fault}")
                time.sleep(1.5)
        if _silences_agents(fault):
            eventually(self._answers, what=f"an answer after: {fault}")
            self._all_heard_at = time.monotonic() + HEARD_WITHIN

    def _kill(self, part: str) -> None:
        process = eventually(lambda: self.site.parts(part), what=f"serve to restart {part}")[0]
        os.killpg(process.pid, signal.SIGKILL)

    def _move_clock(self, fault: str) -> None:
        eventually(self._answers, what=f"an answer before: {fault}")
        with self.canary.through(fault):
            if fault.startswith("skew"):
                self.clocks.put_web_behind(SKEW)
            else:
                self.clocks.step(STEP if fault.endswith("forward") else -STEP)

    def _stop_postgres(self, seconds: float) -> None:
        self.postgres.stop()
        try:
            time.sleep(seconds)
        finally:
            self.postgres.start()

    def _keep_web_down(self) -> None:
        """The sweep goes on while no agent can be heard."""
        supervisor = self.site.servers[-1]
        supervisor.send_signal(signal.SIGSTOP)
        try:
            self._kill("web")
            time.sleep(OUTAGE)
        finally:
            supervisor.send_signal(signal.SIGCONT)

    def _keep_serve_down(self) -> None:
        supervisor = self.site.servers[-1]
        # Frozen first, or it would replace the parts.
        supervisor.send_signal(signal.SIGSTOP)
        for part in ("web", "worker", "beat"):
            for process in self.site.parts(part):
                os.killpg(process.pid, signal.SIGKILL)
        supervisor.kill()
        self.site.servers.pop().wait()
        time.sleep(OUTAGE)
        self.site.start()

    def _answers(self) -> bool:
        with suppress(requests.RequestException):
            return requests.get(f"{self.site.url}/healthz", timeout=30).ok
        return False


def _silences_agents(fault: str) -> bool:
    return fault.endswith(("web", "serve", "PostgreSQL", "back", "forward"))
