"""The real command, as a process, against a real server."""

import json
import os
import signal
import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from runhold_client.cli import pull
from tests.support.services import eventually, free_port
from tests.support.site import clean_environment

pytestmark = pytest.mark.one_pass

COUNTED = 'echo "$RUNHOLD_IDEMPOTENCY_KEY" >> executions'
NOTE = "# STATE\n\n## Now\nRefund is drafted\n\n## Next\n- Send it\n"


class Shell:
    """A project folder, and a user's terminal in it."""

    def __init__(self, served, folder):
        self.served, self.folder, self.key = served, folder, f"job-{uuid.uuid4().hex[:8]}"
        subprocess.run(["git", "init", "-q", folder], check=True)
        self.lease_file = folder / ".runhold" / "lease.json"
        self.environment = clean_environment() | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RUNHOLD_URL": served.url,
            "RUNHOLD_TOKEN": served.token,
        }

    def __call__(self, *arguments, expect=0, stdin="", cwd=None, **variables):
        options = {"cwd": cwd or self.folder, "env": self.environment | variables, "input": stdin}
        command = ["runhold-client", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
        assert done.returncode == expect, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self("--json", *arguments, **options).stdout)

    def spawn(self, *arguments):
        options = {"cwd": self.folder, "env": self.environment, "start_new_session": True}
        return subprocess.Popen(["runhold-client", *arguments], **options)

    def start(self, *flags, **options):
        return self("start", "Settle the dispute", "--key", self.key, *flags, **options)

    def post(self, route, **body):
        held = json.loads(self.lease_file.read_text())
        reply = self.served.api("POST", f"/runs/{held['id']}/{route}", body, held["lease"])
        assert reply.ok, reply.text

    def approve(self, **fields):
        self.served.approve(self.key, **fields)

    @property
    def run(self):
        return self.served.find(self.key)

    @property
    def checkpoints(self):
        return self.served.api("GET", f"/runs/{self.run['id']}/checkpoints").json()["items"]

    @property
    def executions(self):
        file = self.folder / "executions"
        return file.read_text().splitlines() if file.exists() else []


@pytest.fixture
def shell(served, tmp_path):
    return Shell(served, tmp_path / "a project")


def test_a_run_goes_from_start_through_approval_to_completion(shell):
    printed = [shell.start("--json", "--step", "draft", "--state", '{"amount": 40}')]
    leases = [json.loads(shell.lease_file.read_text())["lease"]]
    assert shell.lease_file.stat().st_mode & 0o777 == 0o600
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=shell.folder)

    (shell.folder / "STATE.md").write_text(NOTE, encoding="utf-16")
    (below := shell.folder / "src" / "deep").mkdir(parents=True)
    assert shell.json("save", "--step", "draft", cwd=below)["note"]["next"] == ["Send it"]
    shell("stop", "budget_cap", "--detail", "Spent \x1b[2J it all")
    assert shell.json("claim", expect=3)["review_url"] == shell.run["review_url"]
    assert shell.json("heartbeat", expect=3)["error"] == "run_stopped"
    status = shell("status").stdout
    assert "stopped (budget_cap)" in status
    assert "\x1b" not in status

    waiting = shell.spawn("claim", "--wait")
    shell.approve()
    assert waiting.wait(60) == 0
    leases.append(json.loads(shell.lease_file.read_text())["lease"])
    printed += [shell("handoff", "--format", "message"), shell("status", "--json")]
    assert "Send it" in printed[1].stdout
    shell("complete", "--result", "[1]")

    assert not shell.lease_file.exists()
    finished = shell.json("status")
    assert [finished[name] for name in ("status", "result", "done")] == [
        "completed",
        [1],
        ["draft"],
    ]
    assert not any(lease in done.stdout + done.stderr for lease in leases for done in printed)
    shell.start(expect=4)


def test_start_keeps_the_lease_of_an_open_run(shell):
    shell.start()
    before = shell.lease_file.read_bytes()
    assert shell.json("start", "Something else", expect=1)["error"] == "run_open"
    assert "running already" in shell.start(expect=3).stderr
    assert shell.lease_file.read_bytes() == before

    shell("forget")
    assert shell.json("start", "Something else")["id"] != shell.run["id"]


def test_each_kind_of_trouble_has_its_exit_code(shell):
    assert shell.json("save", expect=6)["error"] == "no_run"
    assert shell.json("once", "credit", expect=2)["error"] == "usage"
    assert "RUNHOLD_TOKEN" in shell.start(expect=1, RUNHOLD_TOKEN="").stderr
    nowhere = f"http://127.0.0.1:{free_port()}"
    shell.start(expect=5, RUNHOLD_URL=nowhere, RUNHOLD_RETRY_FOR="0")
    shell.start()
    assert "STATE.md" in shell("save", expect=1).stderr
    assert "empty" in shell("save", "-", expect=1).stderr
    assert shell.json("save", "-", stdin="x" * 1_100_000, expect=1)["error"] == "too_large"
    assert shell.checkpoints == []


def test_once_runs_a_command_one_time_with_its_key_and_no_shell(shell):
    shell.start()
    command = ["once", "credit", "--", "sh", "-c", f'{COUNTED}; echo "$@"', "-", "$HOME;", "--json"]
    assert shell(*command).stdout == "$HOME; --json\n"
    assert shell.json(*command) == {"name": "credit", "status": "done", "ran": False}
    assert shell.executions == [shell.run["effects"][0]["idempotency_key"]]


def test_once_can_try_again_what_certainly_did_not_happen(shell):
    shell.start()
    once = ["once", "credit", "--args", "40"]
    shell(*once, "--", "./missing", expect=7)
    shell(*once, "--", "sh", "-c", "exit 117", expect=7)
    shell(*once, "--did-not-happen", "6", "--", "sh", "-c", "exit 6", expect=7)
    assert shell.json(*once, "--", "sh", "-c", f"{COUNTED}; echo noise")["ran"]
    assert len(shell.executions) == 1


@pytest.mark.parametrize("ending", ["exit 1", "kill -KILL $$"])
def test_a_failed_command_leaves_the_outcome_to_a_person(shell, ending):
    shell.start()
    command = ["once", "credit", "--", "sh", "-c", f"{COUNTED}; {ending}"]
    assert shell.run["review_url"] in shell(*command, expect=8).stderr
    shell(*command, expect=3)
    assert shell.run["effects"][0]["status"] == "in_doubt"
    assert len(shell.executions) == 1


def test_an_interrupted_command_is_in_doubt_even_if_it_exits_with_zero(shell):
    shell.start()
    script = f"trap 'exit 0' TERM; sleep 0.2; {COUNTED}; while :; do sleep 0.1; done"
    process = shell.spawn("once", "credit", "--", "sh", "-c", script)
    eventually(lambda: shell.executions)
    process.terminate()
    assert process.wait(60) == 8
    assert (shell.run["reason"], shell.run["effects"][0]["status"]) == ("shutdown", "in_doubt")


@pytest.mark.parametrize(("verdict", "executions"), [("happened", 1), ("did_not_happen", 2)])
def test_sigkill_inside_the_command_repeats_only_on_a_persons_word(shell, verdict, executions):
    shell.start()
    script = f"{COUNTED}; [ -e resumed ] || sleep 600"
    command = ["once", "credit", "--", "sh", "-c", script]
    process = shell.spawn(*command)
    eventually(lambda: shell.executions)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    (shell.folder / "resumed").touch()

    shell(*command, expect=8)
    assert len(shell.executions) == 1
    shell.approve(verdict=verdict)
    shell.start()
    shell(*command)
    assert shell.executions == [shell.run["effects"][0]["idempotency_key"]] * executions


def test_once_keeps_the_run_alive_past_its_timeout(shell):
    shell.start("--idle-timeout", "5")
    shell("once", "credit", "--", "sleep", "7")
    assert shell.run["status"] == "running"


def test_a_gated_command_runs_only_as_it_was_approved(shell):
    shell.start()
    command = ["once", "refund-1", "--", "sh", "-c", COUNTED]
    shell(*command, expect=3)
    assert shell.run["effects"][0]["args"] == {"command": command[3:]}
    shell.approve()
    shell("claim")
    shell(*command, "changed", expect=3)
    assert shell.executions == []
    shell.approve()
    assert "lease" not in shell.json("claim")
    shell(*command, "changed")
    assert len(shell.executions) == 1


def test_watchers_share_the_approved_runs_and_end_each_as_its_command_ended(shell, served):
    keys = [f"{shell.key}-{ending}" for ending in ("quiet", "completes", "stops", "fails")]
    for key in keys:
        served.stopped_run(key=key)
        served.approve(key)
    shell("watch", "--wait", "0", "--", "./missing", expect=1)
    script = """
        runhold-client start "Settle the dispute" --key "$RUNHOLD_RUN_KEY" || exit
        echo "$RUNHOLD_RUN_KEY $RUNHOLD_LEASE_FILE" >> executions
        case $RUNHOLD_RUN_KEY in
            *completes) runhold-client complete ;;
            *stops) runhold-client stop budget_cap ;;
            *fails) exit 9 ;;
        esac
    """
    watchers = [shell.spawn("watch", "--wait", "0", "--", "sh", "-c", script) for _ in range(3)]
    assert [watcher.wait(120) for watcher in watchers] == [0, 0, 0]

    ran, lease_files = zip(*(line.split(" ", 1) for line in shell.executions), strict=True)
    assert sorted(ran) == sorted(keys)
    assert len(set(lease_files)) == len(keys)
    assert [(run["status"], run["reason"]) for run in map(served.find, keys)] == [
        ("completed", None),
        ("completed", None),
        ("stopped", "budget_cap"),
        ("stopped", "error"),
    ]
    assert [path.name for path in shell.lease_file.parent.iterdir()] == [".gitignore"]


def test_pull_writes_each_checkpoint_and_keeps_what_is_there(shell):
    shell.start()
    hostile = "<img src=x> | [click](https://example.com)\n# Heading"
    for now in ("first", "second", hostile):
        shell.post("checkpoints", note={"now": now})
    (folder := shell.folder / ".context" / "checkpoints").mkdir(parents=True)
    (folder / "INDEX.md").write_text("My own line\n")

    names = shell.json("pull")["files"]
    assert shell.json("pull")["files"] == names
    assert sorted(path.name for path in folder.glob("checkpoint-*.md")) == sorted(names)
    for name, words in zip(names, ("first", "second", "click"), strict=True):
        assert words in (folder / name).read_text()
    index = MarkdownIt().enable("table").render((folder / "INDEX.md").read_text())
    assert "My own line" in index
    assert (index.count("<a "), index.count("<td>"), index.count("<img")) == (3, 12, 0)


def test_checkpoints_of_the_same_second_get_files_of_their_own(tmp_path):
    moment = datetime(2027, 1, 31, 9, tzinfo=UTC)
    names = []
    for number in (1, 2, 1):
        mark = f"<!-- {number} -->\n"
        path = pull._place(tmp_path, (moment + timedelta(milliseconds=number)).isoformat(), mark)
        path.write_text(f"Note\n{mark}")
        names.append(path.name.removeprefix("checkpoint-2027-01-31-"))
    assert names == ["090000.md", "090000-2.md", "090000.md"]
