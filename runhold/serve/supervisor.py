"""Starts each part, restarts one that dies, and ends them all on Ctrl-C or SIGTERM."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

# How long a part has to end by itself before it is killed.
SHUTDOWN_SECONDS = 8
# The pause before a restart, in seconds.
SHORTEST_PAUSE, LONGEST_PAUSE = 0.25, 10
PACKAGES = Path(__file__).resolve().parents[2]


class Part:
    def __init__(self, name: str) -> None:
        self.name = name
        self.process: subprocess.Popen[bytes] | None = None
        self.started_at = self.start_at = self.pause = 0.0

    def keep_alive(self) -> None:
        if self.process and self.process.poll() is not None:
            status = self.process.returncode
            self.kill()
            self._schedule_restart()
            print(f"The {self.name} process ended ({status}). Restarting it.", file=sys.stderr)
        if self.process is None and time.monotonic() >= self.start_at:
            self._start()

    def _schedule_restart(self) -> None:
        now = time.monotonic()
        if now - self.started_at > LONGEST_PAUSE:
            self.pause = 0
        else:
            # A part that cannot start is tried ever more slowly.
            self.pause = min(max(self.pause * 2, SHORTEST_PAUSE), LONGEST_PAUSE)
        self.start_at = now + self.pause

    def _start(self) -> None:
        self.started_at = time.monotonic()
        sockets = []
        if self.name == "web" and "RUNHOLD_LISTENER" in os.environ:
            sockets.append(int(os.environ["RUNHOLD_LISTENER"]))
        self.process = subprocess.Popen(
            # -P: a folder named `checkpoints` in the working directory is not ours.
            [sys.executable, "-P", "-u", "-m", "runhold.serve.part", self.name],
            env=_environment(),
            stdin=subprocess.PIPE,
            pass_fds=sockets,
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
    path = [str(PACKAGES)]
    if os.environ.get("PYTHONPATH"):
        path.append(os.environ["PYTHONPATH"])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path)}


def supervise(names: list[str]) -> None:
    received: list[int] = []
    endings = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, a closed terminal must not end the server.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        endings.append(signal.SIGHUP)
    for ending in endings:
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
        until = time.monotonic() + SHUTDOWN_SECONDS
        for part in parts:
            part.wait(until)
            part.kill()


if __name__ == "__main__":
    supervise(sys.argv[1:])
