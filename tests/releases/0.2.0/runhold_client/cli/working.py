"""The commands that are one call about the folder's run."""

import sys
from argparse import Namespace
from pathlib import Path

from runhold_client.cli import server
from runhold_client.cli.lease import LeaseFile
from runhold_client.cli.output import Output, summary

STATE_FILE = "STATE.md"


def save(options: Namespace, out: Output) -> None:
    lease = LeaseFile.find()
    attempt = server.own_attempt(lease)
    if options.file == "-":
        note = sys.stdin.buffer.read()
    else:
        default = Path(STATE_FILE) if Path(STATE_FILE).exists() else lease.root / STATE_FILE
        note = Path(options.file or default).read_bytes()
    saved = server.save_note(attempt, note, step=options.step, kind=options.kind)
    out.report(saved, f"Saved checkpoint {saved['seq']} ({saved['kind']}).")


def heartbeat(options: Namespace, out: Output) -> None:
    attempt = server.own_attempt(LeaseFile.find())
    alive = attempt.post("heartbeat", next_within=options.next_within)
    out.report(alive, f"The run counts as alive until {alive['deadline']}.")


def status(options: Namespace, out: Output) -> None:
    _, run = server.chosen_run(options, LeaseFile.find())
    out.report(run, summary(run))


def stop(options: Namespace, out: Output) -> None:
    fields = {name: getattr(options, name) for name in ("reason", "detail", "not_before")}
    run = server.own_attempt(LeaseFile.find()).post("stop", **fields)
    out.report(run, summary(run))


def complete(options: Namespace, out: Output) -> None:
    lease = LeaseFile.find()
    attempt = server.own_attempt(lease)
    attempt.complete(options.result)
    run_id = attempt.document["id"]
    lease.retire(run_id)
    out.report({"id": run_id, "status": "completed"}, "The run is completed.")


def handoff(options: Namespace, out: Output) -> None:
    lease = LeaseFile.find()
    connection, run = server.chosen_run(options, lease)
    own = None if options.key or options.run else lease.read()
    text = server.handoff(
        connection, run["id"], options.format, options.seq, own["lease"] if own else None
    )
    out.report({"id": run["id"], "format": options.format, "handoff": text}, text)
