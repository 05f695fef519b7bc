"""A writer that never lets go gets others a 503, and not a wait without end."""

from contextlib import closing, contextmanager

import pytest
from django.db import connection
from django.db.backends.signals import connection_created

from runhold.serve import lock_timeouts
from tests.support.doors import ok, refused

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    with monkeypatch.context() as patch:
        if connection.vendor == "sqlite":
            patch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.2)
        patch.setitem(lock_timeouts.TIMEOUTS, "lock_timeout", "200ms")
        lock_timeouts.install()
        connection.close()
        yield
    connection_created.disconnect(lock_timeouts.set_timeouts)
    connection.close()


@contextmanager
def a_frozen_process_of_ours():
    with closing(connection.copy()) as other:
        other.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
        other.cursor().execute("UPDATE checkpoints_run SET goal = goal")
        yield


@contextmanager
def a_transaction_in_a_sql_shell():
    with closing(connection.Database.connect(**shell_options())) as shell:
        shell.execute("UPDATE checkpoints_run SET goal = goal")
        yield


def shell_options():
    if connection.vendor == "sqlite":
        return {"database": connection.settings_dict["NAME"]}
    return connection.get_connection_params()


@pytest.mark.parametrize("stuck", [a_frozen_process_of_ours, a_transaction_in_a_sql_shell])
def test_writes_are_refused_until_the_writer_lets_go(worker, stuck):
    with stuck():
        # The second write finds the first one's wait for the file lock still going on.
        for _ in range(2):
            response = worker.checkpoint("verify")
            assert "kept it locked" in refused(response, 503, "unavailable")["detail"]
            assert response["Retry-After"]
        assert worker.view()["status"] == "running"
    assert ok(worker.checkpoint("verify"))["seq"] == 1
