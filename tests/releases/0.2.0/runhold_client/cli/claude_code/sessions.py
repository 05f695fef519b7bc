"""Which session a project's run belongs to. No session stops or claims another's run."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from runhold_client.cli import files
from runhold_client.cli.lease import LeaseFile

# The hooks' command lines put Claude Code's own process id here.
PID = "RUNHOLD_HOST_PID"


def owner(lease: LeaseFile, run_id: str) -> dict[str, Any]:
    """`session`, its `pid`, the effects that it was `told` of, and those that are `open`."""
    stored: dict[str, Any] = json.loads(files.read(lease.session_path) or "{}")
    return stored if stored.get("run") == run_id else {}


@contextmanager
def editing(lease: LeaseFile, run_id: str) -> Iterator[dict[str, Any]]:
    """Under a lock, because the hooks of parallel tools run at once."""
    with lease.session_path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record = {"run": run_id, "told": [], "open": {}} | owner(lease, run_id)
        try:
            yield record
        finally:
            files.write(lease.session_path, json.dumps(record), private=True)


def take_if_free(lease: LeaseFile, run_id: str, payload: dict[str, Any]) -> bool:
    """Whether this session works on the run. It takes it over if the last one has ended."""
    own = {"session": payload.get("session_id"), "pid": int(os.environ.get(PID) or 0)}
    if own.items() <= owner(lease, run_id).items():
        return True
    with editing(lease, run_id) as record:
        is_same = record.get("session") == own["session"]
        # /clear and /resume give the same process a new session.
        is_successor = (
            payload.get("source") in ("clear", "resume") and record.get("pid") == own["pid"]
        )
        if not (is_same or is_successor) and _is_alive(record.get("pid")):
            return False
        if not is_same:
            record["told"] = []
        record |= own
        return True


def _is_alive(pid: int | None) -> bool:
    """The hooks of release 0.1.0 give no process id, so their sessions share the run."""
    if not pid:
        return False
    try:
        # Signal 0 only asks whether the process exists.
        os.kill(pid, 0)
    except OSError:
        return False
    return True
