"""Calls to Runhold that several commands share."""

import math
import os
from argparse import Namespace
from typing import Any
from urllib.parse import quote, urlencode

from runhold_client.attempt import Attempt
from runhold_client.cli.lease import LeaseFile
from runhold_client.connection import Connection
from runhold_client.errors import RunholdError

CLOSED = ("completed", "rejected")


def retry_for() -> float:
    given = os.environ.get("RUNHOLD_RETRY_FOR") or "60"
    try:
        return seconds(given)
    except ValueError:
        raise RunholdError(f"RUNHOLD_RETRY_FOR must be in seconds, and is {given!r}.") from None


def seconds(text: str) -> float:
    if math.isnan(value := float(text)) or value < 0:
        raise ValueError(text)
    return value


def connect() -> Connection:
    return Connection(retry_for=retry_for())


def own_attempt(lease: LeaseFile) -> Attempt:
    held = lease.require()
    return Attempt(connect(), held)


def chosen_run(options: Namespace, lease: LeaseFile) -> tuple[Connection, dict[str, Any]]:
    """The run that --key or --run names, or else this folder's."""
    if options.key is None:
        run_id = options.run or lease.latest_run_id()
        connection = connect()
        return connection, connection.get(f"/runs/{quote(run_id, safe='')}")
    connection = connect()
    for run in connection.get("/runs", key=options.key)["items"]:
        return connection, run
    raise RunholdError(f"This agent has no run with the key {options.key!r}.", "no_run")


def save_note(attempt: Attempt, note: bytes, **query: str | None) -> dict[str, Any]:
    """The bytes go as they are, because the server works out their encoding."""
    if not note.removeprefix(b"\xef\xbb\xbf").strip():
        raise RunholdError("The note is empty, and would replace the last one. Nothing was saved.")
    given = urlencode({name: value for name, value in query.items() if value is not None})
    path = f"/runs/{attempt.document['id']}/checkpoints?{given}"
    lease = attempt.document["lease"]
    return dict(attempt.connection.call("POST", path, note, lease, content_type="text/markdown"))


def handoff(
    connection: Connection,
    run_id: str,
    format: str,
    seq: int | None = None,
    lease: str | None = None,
) -> str:
    """With a lease that holds the run, the handoff says so."""
    query = urlencode({"format": format, "seq": "" if seq is None else seq})
    return str(connection.call("GET", f"/runs/{run_id}/handoff?{query}", lease=lease))
