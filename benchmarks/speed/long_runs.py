"""Measures of runs that are long or large."""

import json
import os
import random
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import psutil
import requests

from benchmarks.speed.stack import inside, installation
from benchmarks.speed.timing import STATE, Line, ms, new_run, timed
from runhold_client import Runhold
from tests.support import frameworks
from tests.support.site import Approver, Site

ADAPTERS = ["langgraph", "openai_agents", "pydantic_ai"]
TURN_BYTES = 2000
STEPS = 1000


def conversation(stack: str) -> Iterator[Line]:
    with installation(stack) as site:
        site.serve()
        talkers: dict[str, Callable[[int], None]] = {"raw": partial(_talk, site)}
        talkers |= {name: partial(_talk_through, site, name) for name in ADAPTERS}
        for name, talk in talkers.items():
            sizes = []
            for turns in (50, 500):
                before = inside(site, "stored_bytes")
                talk(turns)
                sizes.append((inside(site, "stored_bytes") - before) / 1e6)
            ratio = sizes[1] / sizes[0]
            figure = f"{sizes[1]:.1f} MB; {ratio:.1f} times 50 turns"
            yield f"500 turns, {name}", figure, sizes[1] < 10 and ratio <= 15


def _talk(site: Site, turns: int) -> None:
    chance, messages = random.Random(turns), []
    with Runhold(site.url, site.token).run(goal="Talks") as run:
        for turn in range(turns):
            messages.append({"role": "tool", "text": chance.randbytes(TURN_BYTES // 2).hex()})
            run.checkpoint(state={"turn": turn, "messages": messages, "tokens": turn * 512})


def _talk_through(site: Site, adapter: str, turns: int) -> None:
    """Each turn is a model's reply and a tool's result, as in the adapters' tests."""
    script = {"folder": str(site.folder), "padding": TURN_BYTES // 2, "terse": True}
    script["turns"] = [[["lookup", f"t{turn}"]] for turn in range(turns)]
    command = [frameworks.python(), "-m", "tests.frameworks.programs.host", adapter]
    environment = frameworks.environment(site)
    subprocess.check_output(command, input=json.dumps(script), env=environment, text=True)
    if (outcome := (site.folder / "outcome").read_text()) != f"{turns} results":
        raise RuntimeError(outcome[-2000:])


def background(stack: str) -> Iterator[Line]:
    with installation(stack) as site:
        site.serve()
        client = Runhold(site.url, site.token)
        database = site.environment.get("DATABASE_URL", f"sqlite:///{site.folder}/dbos.sqlite3")
        peer = [
            frameworks.python(),
            "-m",
            "benchmarks.speed.peers.dbos_steps",
            database,
            str(STEPS),
        ]

        def steps() -> None:
            with client.run(goal="Steps", background_saves=True) as run:
                for number in range(STEPS):
                    run.step(f"step-{number}", lambda: STATE)

        def peers_step() -> float:
            options = {"env": frameworks.environment(site), "stderr": subprocess.DEVNULL}
            return float(subprocess.check_output(peer, input=json.dumps(STATE).encode(), **options))

        pairs = [(timed(steps) / STEPS, peers_step()) for _ in range(5)]
        ours, theirs = map(median, zip(*pairs, strict=True))
        yield "A step with background saves", f"{ms(ours)}; DBOS {ms(theirs)}", ours < theirs


def hook(stack: str) -> Iterator[Line]:
    with installation(stack) as site, requests.Session() as http:
        site.serve()

        def send(key: str, **fields: str) -> float:
            return timed(partial(http.post, site.hook_url, {"key": key, **fields}))

        def step(key: str, number: int) -> float:
            return send(key, step=f"step-{number}")

        def effect(key: str, number: int) -> float:
            events = ("effect_begin", "effect_done")
            return sum(send(key, event=event, effect=f"effect-{number}") for event in events) / 2

        for name, message in [("steps", step), ("effects", effect)]:
            sizes = {f"few {name}": 100, f"many {name}": 9_900}
            for key, count in sizes.items():
                send(key, event="start")
                inside(site, f"add_{name}", count)
            pairs = [[message(key, number) for key in sizes] for number in range(51)]
            few, many = map(median, zip(*pairs, strict=True))
            figure = f"{ms(many)}; {many / few:.2f} times its cost at 100"
            yield f"Hook message at 10,000 {name}", figure, many / few <= 1.3


def claim(stack: str) -> Iterator[Line]:
    with installation(stack) as site:
        site.serve()
        run = new_run(site)
        path = f"/runs/{run['id']}"
        for number in range(40):
            body = {"step": f"step-{number}", "result": os.urandom(2_000_000).hex()}
            site.api("POST", f"{path}/checkpoints", body, run["lease"]).raise_for_status()
        site.api("POST", f"{path}/stop", {"reason": "error"}, run["lease"])
        Approver(site.url, "dana").decide(run["review_url"])
        # A new process, so that the claim cannot reuse memory that the saves took.
        site.close()
        site.serve()
        [web] = site.parts("web")
        replies = []
        growth = _peak_growth(
            web.children(), lambda: replies.append(site.api("POST", f"{path}/claim"))
        )
        whole = len(replies[0].json()["results"]) == 40
        figure = f"{growth / 1e6:.0f} MB over idle, for {len(replies[0].content) / 1e6:.0f} MB"
        yield "Peak memory of a large claim", figure, whole and growth <= 50e6


def _peak_growth(processes: list[psutil.Process], action: Callable[[], object]) -> int:
    def resident() -> int:
        return sum(process.memory_info().rss for process in processes)

    idle = peak = resident()
    thread = threading.Thread(target=action)
    thread.start()
    while thread.is_alive():
        peak = max(peak, resident())
        thread.join(0.002)
    return peak - idle


def claude_code(stack: str) -> Iterator[Line]:
    if stack != "sqlite":
        return
    with installation(stack) as site:
        site.serve()
        main = "import sys; from runhold_client.cli import main; sys.exit(main())"
        payload = {
            "session_id": "s",
            "cwd": str(site.folder),
            "tool_name": "Bash",
            "tool_input": {},
        }

        def processor_time(*arguments: str) -> float:
            before = sum(os.times()[2:4])
            subprocess.check_output(
                [sys.executable, "-c", main, *arguments],
                input=json.dumps(payload).encode(),
                env=frameworks.environment(site),
                cwd=site.folder,
            )
            return sum(os.times()[2:4]) - before

        processor_time("start", "Codes")
        took = median(processor_time("hook", "PreToolUse") for _ in range(21))
        yield "A Claude Code hook", f"{took:.2f} s of CPU", took <= 0.15
