"""Data stored by every release opens whole and verifies, and its client still does its job."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from django.db import connection

from tests.support.main_job import agent_environment, do_the_main_job, empty_site, serve
from tests.support.site import Approver

RELEASES = sorted(dump.parent for dump in Path(__file__).parent.glob("*/database.sql"))
HELD = 3


def test_there_is_a_release_to_check():
    assert RELEASES


def holds(now, then):
    """Whether `now` has all that `then` had. A later release may add fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], then[name]) for name in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def restore(site, dump):
    if url := site.environment.get("DATABASE_URL"):
        with psycopg.connect(url) as database:
            database.execute(dump)
    else:
        (site.folder / "data").mkdir()
        with closing(sqlite3.connect(site.folder / "data" / "runhold.sqlite3")) as database:
            database.executescript(dump)


def pay_once_from_a_shell(site, release):
    def client(*arguments):
        main = "import sys; from runhold_client.cli import main; sys.exit(main())"
        command = [sys.executable, "-c", main, *arguments]
        environment = agent_environment(site, release)
        return subprocess.run(command, env=environment, cwd=site.folder, timeout=180).returncode

    pay = ["once", "credit", "--", "sh", "-c", "echo paid >> payments"]
    (site.folder / "STATE.md").write_text("# State\n\n## Next\n\n- Write to the customer\n")
    assert client("start", "Settle the dispute", "--key", "shell") == 0
    assert [client(*pay), client("save")] == [0, 0]
    client("stop")
    assert client("claim") == HELD
    Approver(site.url, "dana").decide(site.find("shell")["review_url"])
    assert [client("claim"), client(*pay), client("complete")] == [0, 0, 0]
    assert (site.folder / "payments").read_text() == "paid\n"


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_release_migrates_verifies_and_goes_on_with_its_own_client(release, tmp_path, request):
    stored = release / "postgresql" if connection.vendor == "postgresql" else release
    expected = json.loads((stored / "expected.json").read_text())
    # With no network allowed, the stored channel's old port is never dialled.
    environment = {"RUNHOLD_SECRET_KEY": expected["key"], "RUNHOLD_ALLOW_PRIVATE": ""}
    with empty_site(tmp_path, request, **environment) as (site, smtp):
        site.token = expected["token"]
        restore(site, (stored / "database.sql").read_text())
        site.run("verify_audit", "--against", stored / "export.jsonl")
        show_secret = "print(Channel.objects.get(kind='webhook').secret)"
        assert expected["secret"] in site.run("shell", "-c", show_secret).stdout

        serve(site)
        for run in expected["runs"]:
            del run["review_url"]
            assert holds(site.find(run["key"]), run)
        running = site.find("running")["id"], expected["leases"]["running"]
        begin = site.api(
            "POST", f"/runs/{running[0]}/effects/begin", {"name": "credit"}, running[1]
        )
        assert begin.json()["proceed"] is False
        assert site.api("POST", "/runs", {"goal": "x", "key": "pruned"}).status_code == 409

        for key, state in {"stopped": [2**80, "\0"], **expected.get("states", {})}.items():
            stopped = site.find(key)
            Approver(site.url, "dana").decide(stopped["review_url"], verdict="did_not_happen")
            assert site.api("POST", f"/runs/{stopped['id']}/claim").json()["state"] == state

        do_the_main_job(site, smtp, sys.executable, release)
        pay_once_from_a_shell(site, release)
    site.run("verify_audit", "--against", stored / "export.jsonl")
