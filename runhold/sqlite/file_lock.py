"""An exclusive lock on a file, with a limit on the wait.

`flock` wakes a waiter at once, but it has no timeout. So a helper thread does the waiting, and the
caller can give up on that thread.
"""

import fcntl
import os
import threading
import time
from concurrent.futures import Future

# One helper at a time, or each caller that gave up would leave a thread behind.
_helper_slot = threading.Lock()


def acquire(path: str, seconds: float) -> int:
    """Give a descriptor that holds the lock until it is closed, or raise TimeoutError."""
    descriptor = os.open(path, os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _wait_for_lock(descriptor, seconds)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _wait_for_lock(descriptor: int, seconds: float) -> None:
    give_up_at = time.monotonic() + seconds
    if not _helper_slot.acquire(timeout=seconds):
        raise TimeoutError
    locked: Future[None] = Future()
    try:
        arguments = (os.dup(descriptor), locked)
        threading.Thread(target=_lock, args=arguments, name="file-lock", daemon=True).start()
    except (OSError, RuntimeError):
        _helper_slot.release()
        raise
    locked.result(timeout=give_up_at - time.monotonic())


def _lock(duplicate: int, locked: Future[None]) -> None:
    try:
        fcntl.flock(duplicate, fcntl.LOCK_EX)
        locked.set_result(None)
    except OSError as error:
        locked.set_exception(error)
    finally:
        # Both descriptors share the lock. If the caller has given up, this close frees it.
        os.close(duplicate)
        _helper_slot.release()
