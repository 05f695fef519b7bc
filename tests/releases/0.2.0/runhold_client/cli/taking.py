"""start, claim and forget: the commands that decide which run a folder holds."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from runhold_client import client
from runhold_client.attempt import Attempt
from runhold_client.cli import server
from runhold_client.cli.lease import LeaseFile
from runhold_client.cli.output import Output, name_of, summary
from runhold_client.connection import Connection
from runhold_client.errors import RunHeld, RunholdError
from runhold_client.polling import take_when_free


def start(options: Namespace, out: Output) -> None:
    connection = server.connect()
    names = ("key", "plan", "state", "idle_timeout", "approvers")
    fields = {name: value for name in names if (value := getattr(options, name)) is not None}
    if options.label:
        fields["labels"] = dict(options.label)
    run = _take(
        connection,
        lambda: client.take(connection, options.goal, fields),
        lambda open_run: options.key is not None and open_run["key"] == options.key.strip(),
        options.wait,
    )
    out.report(run, summary(run))


def claim(options: Namespace, out: Output) -> None:
    connection, wanted = server.chosen_run(options, LeaseFile.find())
    run = _take(
        connection,
        lambda: client.claim(connection, wanted["id"]),
        lambda open_run: open_run["id"] == wanted["id"],
        options.wait,
    )
    out.report(run, summary(run))


def forget(options: Namespace, out: Output) -> None:
    """Needs no server and does not read the file, so it is the way out of any trouble."""
    lease = LeaseFile.find()
    found = lease.path.exists()
    lease.remove()
    text = "The lease is gone. The run is unchanged in Runhold; if running, it stops for silence."
    out.report({"forgotten": found}, text if found else "No run is open here.")


def _take(
    connection: Connection,
    ask: Callable[[], Attempt],
    is_wanted: Callable[[dict[str, Any]], bool],
    wait: float,
) -> dict[str, Any]:
    lease = LeaseFile.find()
    held = lease.read()
    if held and (run := connection.get(f"/runs/{held['id']}"))["status"] not in server.CLOSED:
        if not is_wanted(run):
            raise _still_open(run)
        holding = run["status"] == "running" and run["attempt"] == held["attempt"]
        if holding and held.get("watched"):
            # `watch` has claimed it already, for the same script that starts it.
            return {**run, "approved_by": held.get("approved_by", [])}
        if holding and not wait:
            # Going on would let a second copy of a script, or a crashed one, skip the review.
            message = f"The run {name_of(run)} is running already, under this folder's lease."
            raise RunHeld(message, "not_stopped", _about(run))
    lease.prepare()
    attempt = take_when_free(ask, wait)
    lease.write(attempt.document)
    return attempt.document


def _still_open(run: dict[str, Any]) -> RunholdError:
    message = (
        f"This folder has the lease of the run {name_of(run)}, which is {run['status']}. "
        "Finish that run first, or give up its lease with `runhold-client forget`."
    )
    return RunholdError(message, "run_open", _about(run))


def _about(run: dict[str, Any]) -> dict[str, Any]:
    return {"run_id": run["id"], "review_url": run["review_url"]}
