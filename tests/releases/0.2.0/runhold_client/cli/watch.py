"""The loop that restarts agents: a command for each run that can be claimed."""

import shutil
import sys
import time
from argparse import Namespace
from contextlib import suppress

from runhold_client.attempt import Attempt
from runhold_client.cli import child, exits, server
from runhold_client.cli.lease import FOLDER, VARIABLE, LeaseFile, make_folder
from runhold_client.cli.output import Output, name_of, say
from runhold_client.client import claim_next
from runhold_client.connection import Connection
from runhold_client.errors import RunClosed, RunHeld, RunholdError
from runhold_client.polling import PollTimer


def watch(options: Namespace, out: Output) -> int:
    # Found out later, either fault would spend an approval.
    if not shutil.which(options.command[0]):
        raise RunholdError(f"There is no program {options.command[0]!r} to run.")
    root = LeaseFile.find().root
    make_folder(root)

    connection, timer = server.connect(), PollTimer(options.wait)
    while True:
        if attempt := _next(connection, timer, dict(options.label)):
            run = attempt.document
            lease = LeaseFile(root, root / FOLDER / f"{run['id']}-{run['attempt']}.json")
            ending = _work(attempt, lease, options.command, out)
            if ending.interrupted_by:
                return 128 + ending.interrupted_by
            timer = PollTimer(options.wait)
        elif pause := timer.next_pause():
            time.sleep(pause)
        else:
            return exits.OK


def _next(connection: Connection, timer: PollTimer, labels: dict[str, str]) -> Attempt | None:
    try:
        return claim_next(connection, labels)
    except RunholdError as error:
        if error.code != "unreachable" or not timer.next_pause():
            raise
        say(f"runhold-client: {error}", sys.stderr)
        return None


def _work(attempt: Attempt, lease: LeaseFile, command: list[str], out: Output) -> child.Ending:
    run = attempt.document
    variables = {
        VARIABLE: str(lease.path),
        "RUNHOLD_RUN_ID": run["id"],
        "RUNHOLD_RUN_KEY": run["key"] or "",
    }
    try:
        lease.write(run, watched=True)
        ending = child.run(attempt, command, variables, keep_stdout=out.as_json)
        status = _settle(attempt, ending)
    except (child.NotStarted, OSError) as error:
        # The next run would fare no better, so the loop ends.
        attempt.stop("error", f"The worker's command failed: {error}")
        raise RunholdError(f"The command failed, and the run is stopped again: {error}") from None
    finally:
        attempt.heartbeat.end()
        lease.remove()
    data = {"id": run["id"], "key": run["key"], "status": status, "exit_code": ending.exit_code}
    out.report(data, f"The command {ending}, and the run {name_of(run)} is {status}.", aside=True)
    return ending


def _settle(attempt: Attempt, ending: child.Ending) -> str:
    """End the run as the command ended, unless the command or a person has done so. Its status."""
    try:
        with suppress(RunHeld, RunClosed):
            if ending.succeeded:
                attempt.complete()
            else:
                reason = "shutdown" if ending.interrupted_by else "error"
                attempt.stop(reason, f"The worker's command {ending}.")
        return str(attempt.connection.get(f"/runs/{attempt.document['id']}")["status"])
    except RunholdError as error:
        if error.code != "unreachable":
            raise
        # The sweep stops a run that falls silent.
        return "unreachable"
