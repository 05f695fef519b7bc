"""Runs another program, with no shell, while the run's heartbeat goes on."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from runhold_client.attempt import Attempt

_PASSED_ON = [
    getattr(signal, name) for name in ("SIGHUP", "SIGINT", "SIGTERM") if hasattr(signal, name)
]


@dataclass(frozen=True)
class Ending:
    # Negative if a signal ended the program.
    exit_code: int
    # A signal that was sent to us. A program may answer one with 0, its work half done.
    interrupted_by: int | None

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 and not self.interrupted_by

    def __str__(self) -> str:
        if self.interrupted_by:
            return f"was interrupted by signal {self.interrupted_by}"
        if self.exit_code < 0:
            return f"was ended by signal {-self.exit_code}"
        return f"exited with {self.exit_code}"


class NotStarted(Exception):
    pass


def run(
    attempt: Attempt, command: Sequence[str], variables: Mapping[str, str], *, keep_stdout: bool
) -> Ending:
    """With `keep_stdout`, the program's output goes to standard error and leaves ours to JSON."""
    try:
        process = subprocess.Popen(
            command, env={**os.environ, **variables}, stdout=sys.stderr if keep_stdout else None
        )
    except OSError as error:
        raise NotStarted(f"could not be started: {error}") from None
    received: list[int] = []

    def pass_on(number: int, frame: object) -> None:
        received.append(number)
        process.send_signal(number)

    # A signal that is ignored, as under nohup, stays ignored.
    heeded = [number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, pass_on) for number in heeded}
    attempt.heartbeat.start()
    try:
        return Ending(process.wait(), next(iter(received), None))
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
