"""Imports one framework, and then forks a new process for each scenario that it reads."""

import asyncio
import importlib
import json
import os
import sys
import traceback

from runhold_client import AsyncRunhold, RunHeld, Runhold
from tests.frameworks.programs.script import Script

framework = importlib.import_module(f"tests.frameworks.programs.with_{sys.argv[1]}")


def play(script):
    fields = {"key": script.get("key"), "goal": "Settle", "idle_timeout": 30}

    async def in_a_loop():
        async with AsyncRunhold().run(**fields) as run:
            if script.get("mode") == "stream":
                return await framework.stream(run, script)
            return framework.text_of(await framework.start(run, script))

    if script.get("mode") != "sync":
        return asyncio.run(in_a_loop())
    with Runhold().run(**fields) as run:
        return framework.text_of(framework.start(run, script))


for line in sys.stdin:
    script = Script(json.loads(line))
    if (child := os.fork()) == 0:
        try:
            outcome = play(script)
        except RunHeld:
            outcome = "held"
        except BaseException:
            outcome = traceback.format_exc()
        (script.folder / "outcome").write_text(outcome)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
