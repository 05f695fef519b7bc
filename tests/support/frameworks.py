"""The environment that holds the agent frameworks. Run as a module, it prints its Python."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

from tests.support.site import REPOSITORY, clean_environment

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "runhold"
REQUIREMENTS = REPOSITORY / "tests" / "frameworks" / "requirements.txt"


def python():
    folder = CACHE / "frameworks"
    with REQUIREMENTS.open() as pins:
        fcntl.flock(pins, fcntl.LOCK_EX)
        wanted, receipt = pins.read(), folder / "installed.txt"
        if not (receipt.exists() and receipt.read_text() == wanted):
            subprocess.run(
                [sys.executable, "-m", "venv", "--clear", "--without-pip", folder], check=True
            )
            install = [
                "--python",
                folder,
                "install",
                "-q",
                "--no-compile",
                "--no-deps",
                "-r",
                REQUIREMENTS,
            ]
            subprocess.run([sys.executable, "-m", "pip", *install], check=True)
            receipt.write_text(wanted)
    return folder / "bin" / "python"


def environment(site):
    ours = {"RUNHOLD_URL": site.url, "RUNHOLD_TOKEN": site.token}
    ours["PYTHONPATH"] = os.pathsep.join([str(REPOSITORY / "client"), str(REPOSITORY)])
    no_tracing = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
    return clean_environment() | ours | no_tracing | {"PYDANTIC_AI_NO_BANNER": "1"}


if __name__ == "__main__":
    print(python())
