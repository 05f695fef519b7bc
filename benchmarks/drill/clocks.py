"""The clocks of the server and its database, which libfaketime moves. The drill's own is true."""

import shutil
import tempfile
import time
from pathlib import Path

STARTUP = Path(__file__).with_name("startup")


class Clocks:
    def __init__(self) -> None:
        libraries = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
        if not libraries:
            raise FileNotFoundError(
                "The drill needs libfaketime. Install the package of that name."
            )
        # PostgreSQL may run as another user.
        self._folder = Path(tempfile.mkdtemp(prefix="runhold-clocks-"))
        self._folder.chmod(0o755)
        self.environment = {
            "LD_PRELOAD": str(libraries[0]),
            "FAKETIME_TIMESTAMP_FILE": str(self._folder / "offset"),
            # Every process must see a step at the same moment, and only in the time of day.
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
            "FAKE_UTIME": "0",
        }
        # Each offset that the clock has had, in seconds.
        self._offsets = [0]
        self._web_lag = 0
        self._write()

    def step(self, seconds: int) -> None:
        self._offsets.append(self._offsets[-1] + seconds)
        self._write()

    def put_web_behind(self, seconds: int) -> None:
        self._web_lag = seconds
        self._write()

    def true_time(self, stamp: float) -> float:
        """When the database's clock read `stamp`. A step is far longer than the drill."""
        return min((stamp - offset for offset in self._offsets), key=_distance_from_now)

    def close(self) -> None:
        shutil.rmtree(self._folder)

    def _write(self) -> None:
        offset = self._offsets[-1]
        for name, seconds in {"offset": offset, "offset.web": offset - self._web_lag}.items():
            draft = self._folder / "draft"
            draft.write_text(f"{seconds:+}\n")
            draft.chmod(0o644)
            draft.replace(self._folder / name)


def _distance_from_now(moment: float) -> float:
    return abs(time.time() - moment)
