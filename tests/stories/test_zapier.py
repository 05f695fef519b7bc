"""The Zapier integration, run by Zapier's own library against the real `serve`."""

import os
import re
import subprocess

import pytest

from tests.support.services import node_packages, program
from tests.support.site import REPOSITORY, Approver

pytestmark = pytest.mark.one_pass

FOLDER = REPOSITORY / "integrations" / "zapier"
ZAPIERS_NODE = 22


@pytest.fixture
def node():
    path = program("node")
    version = subprocess.check_output([path, "--version"], text=True).strip()
    if int(version.removeprefix("v").split(".")[0]) < ZAPIERS_NODE:
        pytest.skip(f"node is {version}, and the Zapier integration needs {ZAPIERS_NODE}")
    node_packages(FOLDER)
    return path


def test_every_operation_works_against_a_real_site(node, site):
    site.add_user("dana")
    site.add_agent("refunds", "--owner", "dana")
    site.serve()
    cookies = Approver(site.url, "dana").http.cookies
    # Nothing else is passed on: given its own tokens, Zapier's library sends logs to Zapier.
    environment = {
        "PATH": os.environ["PATH"],
        "NODE_ENV": "test",
        "RUNHOLD_URL": site.url,
        "RUNHOLD_TOKEN": site.token,
        "APPROVER_COOKIES": "; ".join(f"{name}={value}" for name, value in cookies.items()),
    }
    # One file at a time, because they share an agent and its list of latest alerts.
    command = [node, "--test", "--test-concurrency=1", "--test-reporter=tap"]
    files = sorted(FOLDER.glob("test/*.test.js"))

    done = subprocess.run(
        [*command, *files], cwd=FOLDER, env=environment, capture_output=True, text=True, timeout=300
    )

    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert re.search(r"(?m)^# pass [1-9]", done.stdout)
