"""A full disk under a real server. The disk is a small tmpfs, so this needs the right to mount."""

import errno
import os
import secrets
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.services import eventually, program
from tests.support.site import Approver

pytestmark = pytest.mark.one_pass


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    command = [program("mount"), "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", folder]
    mounted = subprocess.run(command, capture_output=True, text=True)
    if mounted.returncode:
        pytest.skip(f"A tmpfs cannot be mounted: {mounted.stderr}")
    yield folder
    subprocess.run([program("umount"), "--lazy", folder], check=True)


@pytest.fixture
def site(sites, tmp_path, disk):
    """On SQLite whatever the stack under test, with the embedded broker on the same disk."""
    site = sites.on_sqlite(tmp_path / "site", RUNHOLD_DATA_DIR=str(disk / "data"))
    yield site
    site.close()
    if site.log_file.exists():
        print(site.log[-20_000:])


def fill(disk):
    """Take what is free, including any block that the server has given back."""
    with (disk / "ballast").open("ab", buffering=0) as ballast:
        try:
            while True:
                ballast.write(os.urandom(4096))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def test_a_full_disk_refuses_clearly_loses_nothing_and_recovers(site, disk, receiver):
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana")
    site.add_channel("webhook", receiver.url)
    site.serve()
    waiting = site.stopped_run(key="waiting")
    run = site.api("POST", "/runs", {"goal": "Pay", "key": "working"}).json()
    path, acknowledged = f"/runs/{run['id']}", []

    def save(name):
        body = {"step": name, "result": name * 2000}
        reply = site.api(
            "POST", f"{path}/checkpoints", body, run["lease"], {"Idempotency-Key": name}
        )
        if reply.ok:
            acknowledged.append(body)
        return reply

    def assert_refused(reply):
        assert reply.status_code == 503, reply.text
        assert reply.json()["code"] == "unavailable"
        assert "disk is full" in reply.json()["detail"]
        assert int(reply.headers["Retry-After"]) > 0

    assert save(secrets.token_hex(16)).ok
    # SQLite first uses up the room that its files already have.
    for _ in range(500):
        fill(disk)
        if not (reply := save(refused := secrets.token_hex(16))).ok:
            break
    assert_refused(reply)

    def says_it_is_not_ready():
        fill(disk)
        return not site.is_ready()

    # By now the sweep and the broker have met the full disk too.
    eventually(says_it_is_not_ready, what="/readyz to fail")
    assert_refused(save(refused))
    assert_refused(site.api("POST", "/runs", {"goal": "Pay", "key": "late", "state": "x" * 64_000}))

    (disk / "ballast").unlink()
    eventually(site.is_ready, what="the server to recover")
    assert save(refused).status_code == 201
    assert site.find("late") is None
    kept = site.api("GET", f"{path}/checkpoints?limit=200").json()["items"]
    assert [{"step": item["step"], "result": item["result"]} for item in kept] == acknowledged

    Approver(site.url, "dana").decide(waiting["review_url"])
    assert site.api("POST", f"/runs/{waiting['id']}/claim").ok
    site.api("POST", "/runs", {"goal": "Pay", "key": "silent", "idle_timeout": 1})
    eventually(
        lambda: {hook["data"]["key"] for hook in receiver.documents()} == {"waiting", "silent"},
        what="both stops to be announced",
    )

    site.run("verify_audit")
    site.close()
    [database] = (disk / "data").glob("*.sqlite3")
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
