"""Real n8n and real Claude Code, which are too large for CI. `make test-tools` runs these."""

import subprocess

import pytest

from tests.client.conftest import key, served  # noqa: F401
from tests.support.frameworks import CACHE
from tests.support.services import program


@pytest.fixture(scope="session")
def npm_tool():
    def install(name, package, *flags):
        folder = CACHE / "tools" / name
        command = folder / "node_modules" / ".bin" / name
        if not command.exists():
            install = [program("npm"), "install", "--no-audit", "--no-fund", "--prefix", folder]
            subprocess.run([*install, *flags, package], check=True)
        return command

    return install
