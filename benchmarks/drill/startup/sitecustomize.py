"""Python runs this as each of the server's processes starts under libfaketime."""

import os
import select
import sys
import time


def _sleep(seconds: float) -> None:
    select.select([], [], [], seconds)


# libfaketime 0.9.10 moves the deadline of Python's own sleep, though that is a monotonic time.
time.sleep = _sleep  # type: ignore[assignment]

if sys.orig_argv[-1] == "web":
    os.environ["FAKETIME_TIMESTAMP_FILE"] += ".web"
