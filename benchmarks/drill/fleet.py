"""The agent processes: hands them run keys, records what they report, and replaces the killed."""

import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.drill.records import Hold, Kill, Records, Write

AGENTS = 4
RUNS_EACH = 8

Line = dict[str, Any]


class Agent:
    def __init__(
        self, arguments: list[str], env: dict[str, str], hear: Callable[["Agent", Line], None]
    ) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.drill.agent", *arguments],
            cwd=Path(__file__).resolve().parents[2],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        # The keys that it was given, and those of them whose run it holds.
        self.keys: set[str] = set()
        self.holding: set[str] = set()
        self._reader = threading.Thread(target=self._read, args=[hear], daemon=True)
        self._reader.start()

    def give(self, key: str) -> None:
        assert self.process.stdin
        self.keys.add(key)
        self.process.stdin.write(f"{key}\n".encode())
        self.process.stdin.flush()

    def kill(self) -> None:
        """Returns once its last words have been heard."""
        self.process.kill()
        self._reader.join()
        self.process.communicate()

    def _read(self, hear: Callable[["Agent", Line], None]) -> None:
        for line in self.process.stdout or ():
            hear(self, json.loads(line))


class Fleet:
    def __init__(self, records: Records, arguments: list[str], env: dict[str, str]) -> None:
        self.records, self.closed = records, set[str]()
        self._hire = partial(Agent, arguments, env, self._hear)
        self._lock, self._queue = threading.RLock(), deque[str]()
        self._agents = [self._hire() for _ in range(AGENTS)]
        self._dying: Agent | None = None

    def offer(self, *keys: str) -> None:
        with self._lock:
            self._queue.extend(keys)
            while self._queue:
                key = self._queue[0]
                free = [a for a in self._agents if a is not self._dying and key not in a.keys]
                agent = min(free, key=lambda agent: len(agent.keys), default=None)
                if agent is None or len(agent.keys) >= RUNS_EACH:
                    return
                agent.give(self._queue.popleft())

    def has(self, key: str) -> bool:
        with self._lock:
            return key in self._queue or any(key in agent.keys for agent in self._agents)

    def holding(self) -> list[str]:
        with self._lock:
            return [key for agent in self._agents for key in agent.holding]

    def has_yet_to_hold(self, key: str) -> bool:
        return all(hold.key != key for hold in self.records.holds)

    def has_room(self) -> bool:
        return not self._queue

    def kill_one(self, chance: random.Random) -> None:
        with self._lock:
            busy = [agent for agent in self._agents if agent.holding]
            victim = self._dying = chance.choice(busy or self._agents)
        at = time.time()
        victim.kill()
        self.records.kills.append(Kill(victim.process.pid, sorted(victim.keys), at))
        with self._lock:
            self._agents[self._agents.index(victim)] = self._hire()
            # As a job queue would. Some of these never reached the server.
            self.offer(*victim.keys)

    @contextmanager
    def paused(self) -> Iterator[None]:
        for agent in self._agents:
            agent.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for agent in self._agents:
                agent.process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        with self._lock:
            agents, self._agents = self._agents, []
        for agent in agents:
            agent.kill()

    def _hear(self, agent: Agent, line: Line) -> None:
        kind, key = line.pop("kind"), line["key"]
        with self._lock:
            if kind == "hold":
                agent.holding.add(key)
                self.records.holds.append(Hold(agent=agent.process.pid, **line))
            elif kind == "write":
                self.records.writes.append(Write(**line))
            elif kind == "refused":
                self.records.refused_claims.append(key)
            elif kind == "forbidden":
                self.records.forbidden.append(f"{key} began what was denied, or was not edited.")
            elif kind == "surprise":
                self.records.surprises.append(f"The agent of {key} met {line['error']}")
            if kind == "closed" or line.get("type") == "run.completed":
                self.closed.add(key)
            if kind == "left":
                agent.keys.discard(key)
                agent.holding.discard(key)
                # Come straight back for a stopped run, before anyone can have approved it.
                too_soon = line["attempt"] == 1 and key not in self.closed
                if too_soon:
                    self.offer(key)
