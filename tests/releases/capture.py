"""Keeps a small installation as this version stores it: python -m tests.releases.capture

It keeps one on SQLite, one on PostgreSQL, and the client's source.
Run it once for each release. What it wrote earlier is never edited.
"""

import json
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from runhold import __version__
from tests.support.receivers import HttpReceiver
from tests.support.services import Postgres, eventually
from tests.support.site import REPOSITORY, Approver, Site

KEY = "a key for test fixtures, which protects nothing"


def play(site, receiver):
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana", "--gate", "refund")
    secret = site.add_channel("webhook", receiver.url)["secret"]
    site.serve()
    dana, leases = Approver(site.url, "dana"), {}

    def start(key):
        plan = ["fetch", {"id": "pay", "effects": ["credit", "letter"]}]
        run = site.api("POST", "/runs", {"goal": "Rückbuchung", "key": key, "plan": plan}).json()
        leases[key] = run["lease"]
        write(run, "checkpoints", {"step": "fetch", "state": [2**80, "\0"], "note": {"now": "é"}})
        write(run, "effects/begin", {"name": "credit", "args": {"amount": 40.0}})
        return run

    def write(run, route, body):
        site.api("POST", f"/runs/{run['id']}/{route}", body, run["lease"]).raise_for_status()

    for key in ("pruned", "completed"):
        run = start(key)
        write(run, "effects/finish", {"name": "credit", "outcome": "done", "result": "CR-1"})
        write(run, "complete", {"result": 1})
        if key == "pruned":
            eventually(lambda: "pruned: 1" in site.run("prune", "--older-than", "0s").stdout)
    for key, decision in [("stopped", None), ("rejected", "reject"), ("running", "approve")]:
        run = start(key)
        write(run, "stop", {"reason": "error", "proposed": [{"name": "refund", "args": [59]}]})
        if decision:
            dana.decide(run["review_url"], decision, "happened", comment="Checked")
    leases["running"] = site.api("POST", f"/runs/{run['id']}/claim").json()["lease"]

    run = site.api("POST", "/runs", {"goal": "Talk", "key": "long", "labels": {"order": "7"}})
    run = run.json()
    for turns in (400, 500):
        state = [f"Turn {turn} of a state that is stored in pieces" for turn in range(turns)]
        write(run, "checkpoints", {"state": state})
    refund = {"name": "refund", "args": {"amount": 500}, "editable": ["amount"]}
    asked = {"proposed": [refund], "questions": [{"id": "why", "text": "Why?", "kind": "text"}]}
    for stop, choices in [
        (asked, {"edit-": "50", "answer-": "Late"}),
        ({"proposed": [{"name": "letter", "args": ["Sorry"]}]}, {"proposal-": "deny"}),
    ]:
        write(run, "stop", {"reason": "needs_approval", **stop})
        dana.decide(run["review_url"], choices=choices)
        run = site.api("POST", f"/runs/{run['id']}/claim").json()
    write(run, "stop", {"reason": "error"})

    eventually(lambda: len(receiver.received) == 6)
    runs = site.api("GET", "/runs").json()["items"]
    secrets = {"key": KEY, "token": site.token, "secret": secret, "leases": leases}
    return secrets | {"runs": runs, "states": {"long": state}}


def capture(folder, dump, **environment):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, closing(HttpReceiver()) as receiver:
        with closing(Site(scratch, RUNHOLD_SECRET_KEY=KEY, **environment)) as site:
            expected = play(site, receiver)
        (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
        (folder / "export.jsonl").write_text(site.run("export_audit").stdout)
        (folder / "database.sql").write_text(dump(site))


def dump_sqlite(site):
    with closing(sqlite3.connect(site.folder / "data" / "runhold.sqlite3")) as database:
        # iterdump cannot write a virtual table, so the file makes the search index anew.
        find = "SELECT sql FROM sqlite_master WHERE name = 'checkpoints_search'"
        [(create,)] = database.execute(find)
        database.execute("DROP TABLE checkpoints_search")
        rebuild = "INSERT INTO checkpoints_search (checkpoints_search) VALUES ('rebuild');"
        return "\n".join([*database.iterdump(), f"{create};", rebuild]) + "\n"


def capture_postgresql(folder):
    with closing(Postgres()) as postgres:
        url = postgres.new_database()

        def dump(site):
            command = [postgres.bin / "pg_dump", "--inserts", "--no-owner", url]
            lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
            # Without blank lines, comments and psql's own commands, a driver can run the file.
            return "".join(line for line in lines if not line.startswith(("\n", "--", "\\")))

        capture(folder, dump, DATABASE_URL=url)


if __name__ == "__main__":
    release = Path(__file__).with_name(__version__)
    capture(release, dump_sqlite)
    capture_postgresql(release / "postgresql")
    client, caches = REPOSITORY / "client" / "runhold_client", shutil.ignore_patterns("__pycache__")
    shutil.copytree(client, release / client.name, ignore=caches)
