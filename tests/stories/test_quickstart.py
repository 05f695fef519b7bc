"""The quickstart's commands, exactly as they are printed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.services import program
from tests.support.site import REPOSITORY, Approver

pytestmark = pytest.mark.one_pass


def test_the_quickstart(new_site):
    site = new_site
    program("curl"), program("jq")
    before, after = (REPOSITORY / "docs/guides/quickstart.md").read_text().split("## 6. Approve")
    commands = ["".join(re.findall(r"(?s)```sh\n(.*?)```", text)) for text in (before, after)]
    script = "set -eo pipefail\n" + "echo; echo PAUSED; read\n".join(commands)
    (site.folder / ".venv").symlink_to(Path(sys.prefix))
    site.serve()

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = site.environment | {"PORT": str(site.port)}
    with subprocess.Popen(["bash", "-c", script], cwd=site.folder, env=environment, **pipes) as sh:
        first = "".join(iter(lambda: sh.stdout.readline() or "PAUSED\n", "PAUSED\n"))
        assert '"proceed":true' in first
        assert "approval_required" in first
        Approver(site.url, "dana").decide(re.search(r"http\S+/review/", first)[0])
        second = sh.communicate("\n")[0]
    assert sh.returncode == 0
    assert '"next_step": "summarise"' in second
    assert '"proceed":false' in second
    assert second.endswith('"completed"\n')
