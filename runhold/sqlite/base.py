"""SQLite whose writers queue for their turn.

SQLite's own writers poll with growing sleeps, so under load an unlucky one waits for seconds.
A file lock around each transaction lets the kernel wake the next writer at once.
"""

import os
import time

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from runhold.sqlite import file_lock


class DatabaseWrapper(base.DatabaseWrapper):
    # The descriptor that holds the file lock, during a transaction.
    _turn: int | None = None

    def _start_transaction_under_autocommit(self) -> None:
        """Wait for the file lock and then for SQLite's own, within one `timeout` for both."""
        timeout = self.settings_dict["OPTIONS"]["timeout"]
        began_at = time.monotonic()
        self._wait_for_turn(timeout)
        try:
            waited = time.monotonic() - began_at
            if waited > timeout / 10:
                self._begin_within(timeout - waited)
            else:
                super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_turn()
            raise

    def _wait_for_turn(self, seconds: float) -> None:
        try:
            self._turn = file_lock.acquire(f"{self.settings_dict['NAME']}-turn", seconds)
        except TimeoutError:
            raise OperationalError("database is locked") from None
        except OSError:
            # Without the lock file, SQLite's own locking is still correct, and reports any fault.
            pass

    def _begin_within(self, seconds: float) -> None:
        self._set_busy_timeout(seconds)
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        finally:
            self._set_busy_timeout(self.settings_dict["OPTIONS"]["timeout"])

    def _set_busy_timeout(self, seconds: float) -> None:
        self.connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def _commit(self) -> None:
        # A commit that fails is followed by a rollback, which ends the turn.
        super()._commit()  # type: ignore[misc]
        self._end_turn()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self._turn is not None:
            os.close(self._turn)
            self._turn = None
