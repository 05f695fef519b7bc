"""Backing up before an upgrade, and going back to older code by mistake."""

import json
import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from runhold import config
from tests.releases.test_releases import RELEASES, restore
from tests.support.commands import command
from tests.support.site import Site

NEW_KEY = "the key that takes over from the fixture's"


def contents(folder):
    with closing(sqlite3.connect(folder / "runhold.sqlite3")) as database:
        return list(database.iterdump())


@pytest.fixture
def old_site(tmp_path):
    key = json.loads((RELEASES[0] / "expected.json").read_text())["key"]
    site = Site(tmp_path / "site", RUNHOLD_SECRET_KEY=key)
    restore(site, (RELEASES[0] / "database.sql").read_text())
    return site


@pytest.mark.one_pass
def test_a_backup_copies_what_is_there_and_changes_nothing(old_site, tmp_path):
    live = old_site.folder / "data"
    with closing(sqlite3.connect(live / "runhold.sqlite3")) as database:
        # A migration is waiting, whatever this version has added, and so is a change of key.
        database.executescript(
            "DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'"
        )
    old_key, before = old_site.environment["RUNHOLD_SECRET_KEY"], contents(live)
    keys = {"RUNHOLD_SECRET_KEY": NEW_KEY, "RUNHOLD_OLD_SECRET_KEYS": old_key}
    old_site.run("backup", tmp_path / "copy", **keys)
    assert contents(live) == contents(tmp_path / "copy") == before


@pytest.mark.parametrize(
    ("keys", "between"),
    [(["a" * 32, "b" * 32], " "), ([NEW_KEY, "b" * 32], ", "), ([f"one, two, {NEW_KEY}"], "")],
)
def test_an_old_key_is_read_whole_and_its_words_are_not_keys(monkeypatch, keys, between):
    monkeypatch.setenv("RUNHOLD_OLD_SECRET_KEYS", between.join(keys))
    assert set(keys) <= set(config.old_secret_keys())
    assert min(map(len, config.old_secret_keys())) >= config.SHORTEST_KEY


@pytest.mark.one_pass
def test_a_backup_with_the_wrong_key_is_refused(old_site, tmp_path):
    failed = old_site.run("backup", tmp_path / "copy", check=False, RUNHOLD_SECRET_KEY=NEW_KEY)
    assert "another secret key" in failed.stderr
    assert not (tmp_path / "copy").exists()


@pytest.mark.one_pass
def test_a_mistyped_data_folder_is_not_backed_up_as_an_empty_installation(tmp_path):
    failed = Site(tmp_path / "site").run("backup", tmp_path / "copy", check=False)
    assert (failed.returncode, "RUNHOLD_DATA_DIR" in failed.stderr) == (1, True)
    assert not list(tmp_path.rglob("*.sqlite3"))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("app", "status"), [("checkpoints", 1), ("notifications", 1), ("axes", 1), ("shop", 0)]
)
def test_a_database_newer_than_the_code_is_refused(app, status):
    recorder = MigrationRecorder(connection)
    recorder.record_applied(app, "9999_later")
    try:
        result, output = command("after_restore")
    finally:
        recorder.record_unapplied(app, "9999_later")
    assert result == status
    assert (f"{app}.9999_later" in output) == bool(status)
