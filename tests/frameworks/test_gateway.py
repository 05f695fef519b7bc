"""`runhold-client mcp`, between the official client and the real filesystem server."""

import json
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from tests.support import frameworks
from tests.support.services import eventually, kill_with_children, node_packages, program
from tests.support.site import REPOSITORY

pytestmark = pytest.mark.one_pass


class Host:
    def __init__(self, served, key, folder, flags):
        packages = node_packages(REPOSITORY / "tests")
        server = [
            program("node"),
            packages / "@modelcontextprotocol/server-filesystem/dist/index.js",
            folder,
        ]
        command = [frameworks.python(), "-m", "tests.frameworks.programs.mcp_host"]
        self.process = subprocess.Popen(
            [*command, "--label", f"test:{key}", *flags, "--", *server],
            env=frameworks.environment(served) | {"XDG_STATE_HOME": str(folder / "state")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.tools = json.loads(self.process.stdout.readline())

    def send(self, tool, timeout=None, **arguments):
        print(
            json.dumps([tool, arguments, timeout], default=str), file=self.process.stdin, flush=True
        )

    def __call__(self, tool, **arguments):
        self.send(tool, **arguments)
        return json.loads(self.process.stdout.readline())

    def freeze_the_server(self):
        [gateway] = psutil.Process(self.process.pid).children()
        gateway.children()[0].suspend()

    def leave(self):
        self.process.communicate()


@pytest.fixture
def connect(served, key, tmp_path):
    with ExitStack() as cleanup:

        def start(*flags):
            host = Host(served, key, tmp_path, flags)
            cleanup.enter_context(host.process)
            cleanup.callback(
                lambda: host.process.poll() is None and kill_with_children(host.process.pid)
            )
            return host

        yield start


@pytest.fixture
def runs(served, key):
    return lambda: served.api("GET", f"/runs?label=test:{key}").json()["items"]


def test_a_held_call_goes_on_with_its_edits_and_two_hosts_share_nothing(
    connect, runs, served, tmp_path
):
    flags = ["--approve", "write_file", "--editable", "write_file=content"]
    host, other, letter = (
        connect(*flags),
        connect(*flags),
        {"path": tmp_path / "a", "content": "500"},
    )
    assert (host("list_directory", path=tmp_path)[0], runs()) == (False, [])
    is_error, why = host("write_file", **letter)
    [run] = runs()
    assert (is_error, run["review_url"] in why, "dana" in why) == (True, True, True)
    assert other("create_directory", path=tmp_path / "b")[0] is False
    served.approver.decide(run["review_url"], choices={"edit-": "250"})
    assert "A person first changed" in host("write_file", **letter)[1]
    assert (tmp_path / "a").read_text() == "250"
    host.leave(), other.leave()
    assert [(each["status"], len(each["effects"])) for each in runs()] == [("completed", 1)] * 2


def test_a_gateway_that_was_killed_inside_a_call_finds_its_run(connect, runs, served, tmp_path):
    host, letter = connect(), {"path": tmp_path / "a", "content": "once"}
    host("create_directory", path=tmp_path / "b")
    host.freeze_the_server()
    host.send("write_file", **letter)
    eventually(lambda: len(runs()[0]["effects"]) == 2)
    kill_with_children(host.process.pid)

    host = connect()
    assert host("write_file", **letter)[0] is True
    [run] = runs()
    assert run["effects"][1]["status"] == "in_doubt"
    served.approver.decide(run["review_url"], verdict="happened")
    assert "it is done" in host("write_file", **letter)[1]
    assert not (tmp_path / "a").exists()


def test_a_call_that_the_host_gave_up_on_is_in_doubt(connect, runs, tmp_path):
    host, letter = connect(), {"path": tmp_path / "a", "content": "once"}
    host("create_directory", path=tmp_path / "b")
    host.freeze_the_server()
    assert "timed out" in host("write_file", timeout=3, **letter)[1].lower()
    eventually(lambda: runs()[0]["status"] == "stopped")
    assert runs()[0]["review_url"] in host("write_file", **letter)[1]
    assert [effect["status"] for effect in runs()[0]["effects"]] == ["done", "in_doubt"]
