"""One host's run: started at its first recorded call, and found again after a kill."""

import fcntl
import itertools
import json
import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from runhold_client import client
from runhold_client.attempt import Attempt
from runhold_client.calls import digest
from runhold_client.cli import files, server
from runhold_client.cli.output import one_line
from runhold_client.errors import RunClosed, RunHeld, RunholdError


class HostedRun:
    def __init__(self, options: Namespace) -> None:
        self.options, self.connection = options, server.connect()
        self.attempt: Attempt | None = None
        self.run_id: str | None = None
        # The effects whose outcomes this host was given. It outlasts an attempt.
        self.told: set[str] = set()
        self._file = self._take_a_slot()
        self._earlier = json.loads(files.read(self._file) or "null")

    def _take_a_slot(self) -> Path:
        """Each live gateway locks a file of its own. One that holds a run's lease comes first."""
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        whose = (
            self.connection.url,
            os.environ.get("RUNHOLD_TOKEN"),
            self.options.name,
            Path.cwd(),
        )
        folder = home / "runhold-client" / "mcp" / digest(*whose, self.options.command)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        fresh = (folder / f"{number}.json" for number in itertools.count())
        for file in itertools.chain(sorted(folder.glob("*.json")), fresh):
            lock = file.with_suffix(".lock").open("w")
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._lock = lock
                return file
            lock.close()
        raise AssertionError("The numbers never run out.")

    def recover(self) -> None:
        """A gateway that was killed left its run running. It goes on only after a review."""
        if not self._earlier:
            return
        try:
            why = "The MCP gateway ended without warning, and has been started again."
            with suppress(RunHeld):
                Attempt(self.connection, self._earlier).stop("shutdown", why)
            self.run_id = self._earlier["id"]
        except RunClosed:
            self._file.unlink()
        self._earlier = None

    def hold(self) -> Attempt:
        """The attempt to record a call in. Raises RunHeld while the run waits for a person."""
        self.recover()
        if self.attempt and not (self.attempt.ended or self.attempt.heartbeat.lost):
            return self.attempt
        options = self.options
        if self.run_id:
            attempt = client.claim(self.connection, self.run_id)
        else:
            # Only the program's name: its arguments may hold secrets.
            name = options.name or Path(options.command[0]).name
            goal = options.goal or f"Use the tools of the MCP server {name}"
            fields = {"idle_timeout": options.idle_timeout, "labels": dict(options.label)}
            attempt = client.take(self.connection, goal, fields)
        kept = {name: attempt.document[name] for name in ("id", "lease", "idle_timeout")}
        files.write(self._file, json.dumps(kept), private=True)
        attempt.heartbeat.start()
        self.attempt, self.run_id = attempt, kept["id"]
        return attempt

    def lost(self, attempt: Attempt, error: RunHeld) -> None:
        attempt.ended = attempt.ended or error
        attempt.heartbeat.end()

    def why_held(self) -> str:
        run = self.connection.get(f"/runs/{self.run_id}", large="omit")
        why = run["reason"] or run["status"]
        people = ", ".join(run["who_may_resume"]) or "nobody at present"
        return (
            f"Runhold holds this call ({why}). {one_line(run['detail'], 500)}\n"
            f"Who may approve: {people}. Where: {run['review_url']}\n"
            "Tell the user. Once it is approved, make the same call again, with the same arguments."
        )

    def close(self) -> None:
        """Complete the run, unless it is held or an approved call is still to be made."""
        attempt = self.attempt
        if attempt is None or attempt.ended or attempt.heartbeat.lost:
            return
        with suppress(RunholdError):
            if any(line.status == "proposed" for line in attempt.ledger.lines.values()):
                attempt.stop("shutdown", "The host left before it made an approved call.")
            else:
                attempt.complete()
                self._file.unlink()
