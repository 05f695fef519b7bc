"""What the scripted models say, and the bank that they pay at. It ignores idempotency keys."""

import json
import os
import random
import secrets
import signal
import time
from pathlib import Path

from runhold_client import Tool, idempotency_key


class Script:
    def __init__(self, options):
        self.options, self.folder = options, Path(options["folder"])
        self.tools = {"lookup": Tool(read_only=True), "delegate": Tool(read_only=True)}
        self.tools["refund"] = Tool(**options.get("refund", {}))

    def get(self, name):
        return self.options.get(name)

    def log(self, name, line):
        with (self.folder / name).open("a") as file:
            file.write(f"{json.dumps(line)}\n")

    def reach(self, point):
        if point and self.get("die") == point:
            os.kill(os.getpid(), signal.SIGKILL)

    def reply(self, results, is_sub_agent=False):
        """Text, or calls as (id, tool, args). Ids, wording and order change at every asking."""
        self.reach(
            "after" if any("receipt" in each for each in results) else "before" if results else ""
        )
        self.log("asked", len(results))
        turns = self.get("turns")
        if self.get("sub_agent") and not is_sub_agent:
            turns = [[["delegate", "t1"]]]
        # As a real model would, it tries again after an error.
        counted = len([r for r in results if "imed out" not in r and "rror" not in r])
        for turn in turns:
            if counted < len(turn):
                calls = [self._call(tool, txn) for tool, txn in turn]
                return random.sample(calls, len(calls))
            counted -= len(turn)
        return f"{len(results)} results" if self.get("terse") else json.dumps(results)

    def _call(self, tool, txn):
        args = {"input" if tool == "delegate" else "txn": txn}
        if tool == "refund":
            args |= {"amount": 40, "why": secrets.token_hex(4)}
        return f"call_{secrets.token_hex(6)}", tool, args

    def refund(self, txn, amount):
        assert idempotency_key()
        self.reach("inside, unpaid")
        self.log("paid", [txn, amount])
        self.reach("inside, paid")
        if self.get("hang"):
            time.sleep(1)
            raise TimeoutError("The bank timed out")
        return f"receipt {txn}"

    def lookup(self, txn):
        self.log("looked", txn)
        return f"found {txn}" + secrets.token_hex(self.get("padding") or 0)
