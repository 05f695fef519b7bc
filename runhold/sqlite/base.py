"""SQLite whose writers queue for their turn.

SQLite's own writers poll with growing sleeps, so under load an unlucky one waits for seconds.
A file lock around each transaction lets the kernel wake the next writer at once.
"""

import fcntl
import os
from contextlib import suppress

from django.db.backends.sqlite3 import base


class DatabaseWrapper(base.DatabaseWrapper):
    _turn: int | None = None

    def _start_transaction_under_autocommit(self) -> None:
        # Without the lock file, SQLite's own locking is still correct, and reports any real fault.
        with suppress(OSError):
            self._turn = os.open(f"{self.settings_dict['NAME']}-turn", os.O_CREAT, 0o600)
            fcntl.flock(self._turn, fcntl.LOCK_EX)
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_turn()
            raise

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
