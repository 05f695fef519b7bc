"""The hooks get the documented payloads, through the command lines that `init` wrote."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

from runhold_client.cli.claude_code import messages
from tests.client.test_command import NOTE, Shell
from tests.support.services import free_port
from tests.support.site import REPOSITORY

pytestmark = pytest.mark.one_pass

PAYLOADS = {
    **{event: {} for event in ("UserPromptSubmit", "Notification", "Stop", "SessionEnd")},
    "PostToolUse": {"tool_name": "Bash", "tool_use_id": "toolu_1", "tool_response": "R1"},
    "PostToolUseFailure": {"tool_name": "Bash", "tool_use_id": "toolu_1", "error": "Timed out"},
    "SessionStart": {"source": "startup"},
    "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "toolu_1"},
    "PreCompact": {"trigger": "auto", "custom_instructions": ""},
    "StopFailure": {"error": "rate_limit", "error_details": "429 Too Many Requests"},
}


class Project(Shell):
    @property
    def settings_file(self):
        return self.folder / ".claude" / "settings.json"

    def hook(self, event, expect=0, variables=None, stdin=None, **fields):
        hook = json.loads(self.settings_file.read_text())["hooks"][event][-1]["hooks"][0]
        common = {"session_id": "abc", "transcript_path": "abc.jsonl", "cwd": str(self.folder)}
        payload = {**common, "hook_event_name": event, **PAYLOADS[event], **fields}
        done = subprocess.run(
            ["/bin/sh", "-c", hook["command"]],
            input=json.dumps(payload) if stdin is None else stdin,
            # The agent may have left the project's folder.
            cwd=self.folder.parent,
            env=self.environment | {"CLAUDE_PROJECT_DIR": str(self.folder), **(variables or {})},
            capture_output=True,
            text=True,
            timeout=hook["timeout"],
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    def context(self, **options):
        told = json.loads(self.hook("SessionStart", **options).stdout)["hookSpecificOutput"]
        assert told["hookEventName"] == "SessionStart"
        return told["additionalContext"]

    def blocked(self, **options):
        return self.hook("PreToolUse", expect=2, **options).stderr


@pytest.fixture
def bare(served, tmp_path):
    return Project(served, tmp_path / "a project")


@pytest.fixture
def project(bare):
    bare("init")
    return bare


@pytest.fixture
def trickler():
    """A server whose reply never ends, and never pauses long enough for a socket to time out."""

    def trickle():
        with suppress(OSError), listener.accept()[0] as caller:
            caller.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
            while caller.send(b" "):
                time.sleep(0.1)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_init_keeps_the_settings_and_is_safe_to_repeat(bare):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint"}]}
    bare.settings_file.parent.mkdir()
    bare.settings_file.write_text(json.dumps({"model": "é", "hooks": {"PreToolUse": [theirs]}}))
    settings_file, _, skill_file = bare.json("init")["written"]
    assert bare.json("init") == {"written": [], "warnings": []}

    settings = json.loads(bare.settings_file.read_text())
    assert (settings_file, settings["model"]) == (str(bare.settings_file), "é")
    assert settings["hooks"].keys() == PAYLOADS.keys()
    assert settings["hooks"]["PreToolUse"][:-1] == [theirs]

    skill = bare.folder / skill_file
    skill.write_text("My own skill")
    assert "--force" in bare("init").stdout
    assert skill.read_text() == "My own skill"
    bare("init", "--force")
    assert skill.read_text().startswith("---\nname: checkpoint\n")


@pytest.mark.parametrize("text", ['{"model": 1,}', "[]", '{"hooks": {"PreToolUse": [1]}}'])
def test_init_refuses_settings_that_it_cannot_read(bare, text):
    bare.settings_file.parent.mkdir()
    bare.settings_file.write_text(text)
    assert "settings.json cannot be read" in bare("init", expect=1).stderr
    assert list(bare.settings_file.parent.iterdir()) == [bare.settings_file]
    assert bare.settings_file.read_text() == text


def test_a_project_with_no_open_run_is_never_blocked(project):
    unset = {"RUNHOLD_URL": "", "RUNHOLD_TOKEN": ""}
    assert "was not resumed" in project.context(variables=unset)
    for event in ("PreToolUse", "PreCompact", "StopFailure"):
        assert project.hook(event, variables=unset).stdout == ""
    project.hook("PreToolUse", variables={"PATH": "/nowhere"})

    project.start()
    project.post("complete")
    project.hook("PreToolUse")
    project.hook("PreToolUse", variables={"PATH": "/nowhere"})


def test_an_api_failure_holds_the_tools_until_a_new_session_claims_the_approval(project):
    project.start()
    project("once", "deploy-site", "--", "true")
    project("save", "-", stdin=NOTE)
    # Anything printed here could be taken for a decision about permissions.
    assert project.hook("PreToolUse").stdout == ""

    project.hook("StopFailure")
    assert project.run["reason"] == "budget_cap"
    assert "429 Too Many Requests" in project.run["detail"]
    assert project.run["review_url"] in project.blocked()
    assert "waits for approval by dana" in project.context()

    project.approve(comment="Skip the newsletter")
    assert "runhold-client claim" in project.blocked(tool_name="Edit", tool_input={})
    context = project.context(source="resume")
    for words in ("attempt 2", "Skip the newsletter", "Send it", "deploy-site"):
        assert words in context
    assert "may not be resumed" not in context
    project.hook("PreToolUse")


def test_a_held_agent_may_claim_and_do_nothing_else(project):
    project.start()
    project.post("stop", reason="error")
    project.hook("PreToolUse", tool_input={"command": "runhold-client claim"})
    project.hook("PreToolUse", tool_input={"command": "runhold-client claim --wait 60"})
    (
        project.hook("PreToolUse", tool_name="Read"),
        project.hook("PreToolUse", tool_name="AskUserQuestion"),
    )
    assert "forget" not in project.blocked(tool_name="WebFetch")
    project.blocked(tool_input={"command": "runhold-client claim; ./deploy"})
    project.blocked(tool_input={"command": "runhold-client forget"})

    project.approve()
    project.served.api("POST", f"/runs/{project.run['id']}/claim")
    assert "another worker" in project.blocked()


def test_a_rejection_binds_its_conversation_and_not_the_next(project):
    project.start()
    project.post("stop", reason="error")
    project.approve(decision="reject", comment="No")
    assert "rejected" in project.context(source="compact")
    assert "A new session" in project.blocked()
    assert "not resumed" in project.context(source="startup")
    project.hook("PreToolUse")


def test_the_gate_fails_closed(project, trickler):
    project.start()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        troubles = [
            ({"RUNHOLD_URL": f"http://127.0.0.1:{free_port()}"}, "did not take"),
            ({"RUNHOLD_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}, "timed out"),
            ({"RUNHOLD_URL": trickler}, "no answer"),
            ({"RUNHOLD_URL": ""}, "Set RUNHOLD_URL"),
            ({"RUNHOLD_TOKEN": "wrong"}, "token"),
            ({"PATH": "/nowhere"}, "on the PATH"),
        ]
        for variables, words in troubles:
            assert words in project.blocked(variables={"RUNHOLD_RETRY_FOR": "0", **variables})
    project.blocked(stdin="not JSON")

    project.lease_file.write_text('{"id": ')
    assert "damaged" in project.blocked()
    assert "was not resumed" in project.context()
    project("forget")
    project.hook("PreToolUse")


def test_the_gate_finds_the_lease_that_the_command_uses(project):
    elsewhere = {"RUNHOLD_LEASE_FILE": str(project.folder.parent / "worker.json")}
    project.start(**elsewhere)
    project("stop", **elsewhere)
    project.blocked(variables=elsewhere)
    project.hook("PreToolUse")

    (below := project.folder / "src").mkdir()
    project("start", "Another task", cwd=below)
    project("stop")
    project.blocked(variables={"CLAUDE_PROJECT_DIR": str(below)})


def test_compaction_saves_the_state_file_and_warns_when_it_is_stale(project):
    project.start()
    project.hook("PreCompact")
    assert "no STATE.md" in project.context(source="compact")
    (state_file := project.folder / "STATE.md").write_text(NOTE)
    assert project.hook("PreCompact").stdout == ""

    os.utime(state_file, (0, time.time() - 3600))
    project.hook("PreCompact")
    shown = json.loads(project.hook("SessionStart", source="compact").stdout)["systemMessage"]
    assert "stale" in shown
    assert "STATE.md is stale" in project.context(source="compact")
    assert [saved["note"]["next"] for saved in project.checkpoints] == [["Send it"]] * 2

    # An exit code of 2 would cancel the compaction.
    project.post("stop", reason="error")
    assert "was not saved" in project.hook("PreCompact", expect=1).stderr


def test_a_long_handoff_is_cut_without_losing_what_must_not_repeat(project):
    project.start()
    project.post("effects/finish", name="deploy-site", outcome="done")
    project.post("effects/begin", name="mail-customers")
    project.post("checkpoints", note={"now": "🙂" * 9000, "next": ["The last line"]})
    context = project.context()
    assert len(context.encode("utf-16-le")) // 2 < 10_000
    assert "- deploy-site (done)\n- mail-customers (outcome unknown)" in context
    whole_file = project.lease_file.with_name("lease-handoff.md")
    assert str(whole_file) in context
    assert "The last line" in whole_file.read_text()


def test_a_ledger_that_cannot_fit_says_where_the_rest_is(tmp_path):
    effects = [{"name": f"mail-{n}", "status": "done", "step": None} for n in range(2000)]
    run = {"done": [], "effects": effects}
    context = messages.fitted("Facts", run, "x" * 20_000, tmp_path / "whole.md")
    assert len(context) < 10_000
    assert "(done)\nThe list goes on in that file" in context
    assert "mail-1999" in (tmp_path / "whole.md").read_text()


def test_a_held_run_is_found_from_a_subfolder_and_a_worktree(project, tmp_path):
    git = ["git", "-C", project.folder, "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for command in (
        ["init"],
        ["commit", "--allow-empty", "-mA"],
        ["worktree", "add", tmp_path / "tree"],
    ):
        subprocess.run([*git, *command], check=True, capture_output=True)
    project.start(), project.post("stop", reason="error")
    for folder in (project.folder / "src", tmp_path / "tree"):
        assert "waits for" in project.blocked(
            cwd=str(folder), variables={"CLAUDE_PROJECT_DIR": str(folder)}
        )


def test_waiting_for_the_user_or_a_long_tool_is_not_silence(project):
    project.start("--idle-timeout", "2")
    for event in ("Stop", "PreToolUse"):
        project.hook(event)
        time.sleep(3.2)
        assert project.run["status"] == "running"
    (project.folder / "STATE.md").write_text(NOTE)
    project.hook("SessionEnd")
    assert project.served.await_status(project.run["key"], "stopped")["saved_at"]


def test_sessions_leave_each_others_run_alone(project):
    project.start(), project.hook("PreToolUse")
    project.hook("StopFailure", session_id="second"), project.hook("StopFailure", agent_id="sub")
    assert project.run["status"] == "running"
    project.hook("StopFailure"), project.approve(comment="For the first")
    project.hook("PreToolUse", session_id="second")
    project.blocked(session_id="second", tool_input={"command": "runhold-client claim"})
    assert "another session" in project.context(session_id="third")
    project.hook("SessionEnd")
    assert "For the first" in project.context(session_id="fourth")


def test_a_gated_tool_is_proposed_runs_once_and_is_recorded(project):
    call = {"tool_name": "refund-bank", "tool_input": {"amount": 40}}
    project.start()
    assert "needs_approval" in project.blocked(**call)
    project.approve(), project("claim")
    project.hook("PreToolUse", **call), project.hook("PostToolUse", **call)
    assert [(e["args"], e["result"]) for e in project.run["effects"]] == [({"amount": 40}, "R1")]
    project.hook("SessionEnd")
    assert "made before" in project.blocked(**call, session_id="next")
    assert "needs_approval" in project.blocked(**call, session_id="next")
    project.approve(), project("claim")
    project.hook("PreToolUse", **call, session_id="next")
    project.hook("PostToolUseFailure", **call, session_id="next")
    assert project.run["effects"][-1]["status"] == "in_doubt"


def test_a_teammate_without_the_client_is_not_troubled(project):
    for event in PAYLOADS:
        assert project.hook(event, variables={"PATH": "/usr/bin:/bin"}).stdout == ""


def test_the_hooks_of_the_first_release_work_and_are_upgraded(bare):
    main = "import sys; from runhold_client.cli import main; sys.exit(main())"
    released = {"PYTHONPATH": str(REPOSITORY / "tests" / "releases" / "0.1.0")}
    subprocess.run([sys.executable, "-c", main, "init"], cwd=bare.folder, env=released, check=True)
    bare.start(), bare.hook("PreToolUse"), bare.hook("StopFailure"), bare.blocked()
    bare("init")
    assert [
        len(groups) for groups in json.loads(bare.settings_file.read_text())["hooks"].values()
    ] == [1] * 10
