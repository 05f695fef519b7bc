"""Starts each part, restarts one that dies, and ends them all on Ctrl-C or SIGTERM."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

GRACE = 8
LONGEST_PAUSE = 10
PACKAGES = Path(__file__).resolve().parents[2]


class Part:
    def __init__(self, name: str) -> None:
        self.name = name
        self.process: subprocess.Popen[bytes] | None = None
        self.started_at = self.start_at = self.pause = 0.0

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self.process and (status := self.process.poll()) is not None:
            self.kill()
            # A part that cannot start is tried ever more slowly.
            healthy = now - self.started_at > LONGEST_PAUSE
            self.pause = 0 if healthy else min(self.pause * 2 or 0.25, LONGEST_PAUSE)
            self.start_at = now + self.pause
            print(f"The {self.name} process ended ({status}). Restarting it.", file=sys.stderr)
        if self.process is None and now >= self.start_at:
            self.started_at = now
            listener = os.environ.get("RUNHOLD_LISTENER") if self.name == "web" else None
            self.process = subprocess.Popen(
                # -P: a folder named `checkpoints` in the working directory is not ours.
                [sys.executable, "-P", "-u", "-m", "runhold.serve.part", self.name],
                env=_environment(),
                stdin=subprocess.PIPE,
                pass_fds=[int(listener)] if listener else [],
                start_new_session=True,
            )

    def ask_to_end(self) -> None:
        if self.process:
            self.process.terminate()

    def wait(self, until: float) -> None:
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(max(until - time.monotonic(), 0))

    def kill(self) -> None:
        """End the part's whole process group: the web server has children of its own."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None


def _environment() -> dict[str, str]:
    if str(PACKAGES) in sys.path:
        return dict(os.environ)
    # Run as `python manage.py` from a checkout that is not installed.
    path = [str(PACKAGES), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path)}


def supervise(names: list[str]) -> None:
    received: list[int] = []
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a closed terminal must not end the server.
        if not (ending == signal.SIGHUP and signal.getsignal(ending) == signal.SIG_IGN):
            signal.signal(ending, lambda number, frame: received.append(number))
    parts = [Part(name) for name in names]
    try:
        while not received:
            for part in parts:
                part.keep_alive()
            time.sleep(0.2)
    finally:
        for part in parts:
            part.ask_to_end()
        until = time.monotonic() + GRACE
        for part in parts:
            part.wait(until)
            part.kill()


if __name__ == "__main__":
    supervise(sys.argv[1:])
