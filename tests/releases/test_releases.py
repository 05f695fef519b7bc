"""Data stored by every release opens whole in this one, and its history still verifies."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.site import Approver, Site

RELEASES = sorted(dump.parent for dump in Path(__file__).parent.glob("*/database.sql"))


def test_there_is_a_release_to_check():
    assert RELEASES


def holds(now, then):
    """Whether `now` has all that `then` had. A later release may add fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], then[name]) for name in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_release_migrates_verifies_and_goes_on(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    # With no network allowed, the stored channel's old port is never dialled.
    site = Site(tmp_path, RUNHOLD_SECRET_KEY=expected["key"], RUNHOLD_ALLOW_PRIVATE="")
    site.token = expected["token"]
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(tmp_path / "data" / "runhold.sqlite3")) as database:
        database.executescript((release / "database.sql").read_text())
    site.run("verify_audit", "--against", release / "export.jsonl")
    show_secret = "print(Channel.objects.get(kind='webhook').secret)"
    assert expected["secret"] in site.run("shell", "-c", show_secret).stdout

    with closing(site):
        site.serve()
        for run in expected["runs"]:
            del run["review_url"]
            assert holds(site.find(run["key"]), run)
        running = site.find("running")["id"], expected["leases"]["running"]
        begin = site.api(
            "POST", f"/runs/{running[0]}/effects/begin", {"name": "credit"}, running[1]
        )
        assert begin.json()["proceed"] is False
        assert site.api("POST", "/runs", {"goal": "x", "key": "pruned"}).status_code == 409

        stopped = site.find("stopped")
        Approver(site.url, "dana").decide(stopped["review_url"], verdict="did_not_happen")
        assert site.api("POST", f"/runs/{stopped['id']}/claim").json()["state"] == [2**80, "\0"]
    site.run("verify_audit", "--against", release / "export.jsonl")
