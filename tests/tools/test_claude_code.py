"""The kit in real Claude Code, with an empty home, a dummy key and a scripted model."""

import json
import subprocess

import pytest

from tests.client.test_command import Shell
from tests.support.services import eventually


class Model:
    """Calls the tools that it is given, one a turn, and keeps what it was told of each."""

    def __init__(self, receiver):
        self.receiver, self.calls, self.told, self.failure = receiver, [], [], None
        receiver.script += [self.reply] * 200

    def reply(self, handler):
        request = json.loads(self.receiver.received[-1].body or "{}")
        if self.failure and "/v1/messages" in handler.path:
            error = {"type": "error", "error": {"type": "api_error", "message": "Broken"}}
            return handler.answer(self.failure, json.dumps(error))
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if request.get("tools"):
            blocks = [b for m in request["messages"] for b in m["content"] if isinstance(b, dict)]
            self.told = [str(b["content"]) for b in blocks if b["type"] == "tool_result"]
            if len(self.told) < len(self.calls):
                name, given = self.calls[len(self.told)]
                id = f"toolu_{len(self.receiver.received)}"
                block = {"type": "tool_use", "id": id, "name": name, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(self.receiver.received)}", "type": "message", "usage": usage}
        message |= {"role": "assistant", "model": request.get("model"), "content": []}
        reason = "tool_use" if block["type"] == "tool_use" else "end_turn"
        events = [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]
        body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        return handler.answer(200, body, {"Content-Type": "text/event-stream"})


@pytest.fixture
def model(receiver):
    return Model(receiver)


@pytest.fixture
def project(served, tmp_path, key):
    project = Shell(served, tmp_path / "project")
    project("init")
    (project.folder / "sub").mkdir()
    (project.folder / "STATE.md").write_text("## Now\nHalfway through billing.\n")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", ".claude/settings.json"], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], cwd=project.folder, check=True)
    project("start", "Move billing", "--key", key)
    return project


@pytest.fixture
def claude(npm_tool, project, model, tmp_path):
    command = npm_tool("claude", "@anthropic-ai/claude-code@2.1.358")
    (tmp_path / "home").mkdir()
    environment = {n: project.environment[n] for n in ("PATH", "RUNHOLD_URL", "RUNHOLD_TOKEN")} | {
        "HOME": str(tmp_path / "home"),
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.receiver.port}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }

    def session(*calls, flags=(), folder="."):
        model.calls = calls
        subprocess.run(
            [command, "-p", "Go on", "--allowedTools", "Bash,Read,Write,EnterWorktree", *flags],
            cwd=project.folder / folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            timeout=180,
            check=not model.failure,
        )
        return model.told

    return session


@pytest.mark.parametrize("start", [{}, {"folder": "sub"}, {"flags": ["--worktree", "other"]}])
def test_a_held_run_blocks_tools_wherever_the_session_starts(project, claude, tmp_path, start):
    project("stop")
    read = ("Read", {"file_path": str(project.folder / "STATE.md")})
    blocked, text = claude(("Bash", {"command": f"touch {tmp_path}/ran"}), read, **start)
    assert "review" in blocked
    assert "forget" not in blocked
    assert "Halfway" in text
    assert not (tmp_path / "ran").exists()


def test_a_run_that_is_held_after_entering_a_worktree_blocks_there(claude, tmp_path):
    stop, touch = {"command": "runhold-client stop"}, {"command": f"touch {tmp_path}/ran"}
    told = claude(("EnterWorktree", {"name": "other"}), ("Bash", stop), ("Bash", touch))
    assert "review" in told[2]
    assert not (tmp_path / "ran").exists()


def test_a_session_that_ends_cleanly_saves_its_state(claude, served, key):
    assert "worked" in claude(("Bash", {"command": "echo worked"}))[0]
    handoff = served.api("GET", f"/runs/{served.find(key)['id']}/handoff").text
    assert "Halfway through billing" in handoff


def test_an_api_error_stops_the_run(claude, model, served, key):
    model.failure = 500
    claude()
    eventually(lambda: served.find(key)["status"] == "stopped", what="the stop")


def test_a_gated_tool_runs_once_after_its_approval(claude, served, key, tmp_path):
    pay = ("Write", {"file_path": str(tmp_path / "project" / "paid"), "content": "40"})
    assert "review" in claude(pay)[0]
    assert not (tmp_path / "project" / "paid").exists()
    served.approve(key)
    claude(pay)
    assert (tmp_path / "project" / "paid").read_text() == "40"
    [effect] = served.api("GET", f"/runs/{served.find(key)['id']}").json()["effects"]
    assert (effect["tool"], effect["status"]) == ("Write", "done")
