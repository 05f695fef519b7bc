"""Guards to cut out of a copy of the source. Runhold itself has no switch for any of them."""

import shutil
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[2]
PACKAGES = ["checkpoints", "notifications", "runhold", "templates"]


class Cut(NamedTuple):
    file: str
    old: str
    new: str


GUARDS = {
    # An effect that is done is cleared again.
    "ledger": Cut(
        "checkpoints/transitions/ledger.py",
        "return ALREADY_DONE",
        "effect.status = Effect.Status.FAILED",
    ),
    # A stopped run can be claimed.
    "approval": Cut("checkpoints/rules/claimable.py", "return Obstacle.NOT_APPROVED", "pass"),
    # Our own outage counts as the agent's silence.
    "grace": Cut("checkpoints/transitions/sweep.py", "run.grace_at = ", "_ = "),
    # A step back of the clock leaves every timer an hour away.
    "clock": Cut("checkpoints/transitions/clock_steps.py", "if pulse.at < last.at:", "if False:"),
    # A stop is committed without the duty to alert.
    "outbox": Cut(
        "checkpoints/transitions/change.py",
        "event.pending = type in _ANNOUNCED",
        "event.pending = False",
    ),
}


def copy_without(guard: str, folder: Path) -> Path:
    """Gives the folder to put on the server's PYTHONPATH."""
    for package in PACKAGES:
        shutil.copytree(SOURCE / package, folder / package, ignore=shutil.ignore_patterns("*.pyc"))
    file, old, new = GUARDS[guard]
    text = (folder / file).read_text()
    if text.count(old) != 1:
        raise LookupError(f"{file} must hold {old!r} once. Update the {guard} guard in {__file__}.")
    (folder / file).write_text(text.replace(old, new))
    return folder
