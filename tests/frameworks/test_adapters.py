"""The real frameworks, with models that change ids, wording and order each time they are asked."""

import json
import subprocess

import pytest

from tests.support import frameworks
from tests.support.site import REPOSITORY

pytestmark = pytest.mark.one_pass

NAMES = ["langgraph", "openai_agents", "pydantic_ai"]
LOOK_THEN_PAY = [[["lookup", "t1"]], [["refund", "t1"]]]
PAY = [[["refund", "t1"]]]


@pytest.fixture(
    scope="module", params=[pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in NAMES]
)
def host(request, served):
    command = [frameworks.python(), "-m", "tests.frameworks.programs.host", request.param]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=frameworks.environment(served), **pipes) as process:
        process.framework = request.param
        yield process


class Agent:
    def __init__(self, host, served, key, folder):
        self.host, self.served, self.key, self.folder = host, served, key, folder

    def __call__(self, turns, **options):
        """In a new process. Gives the model's last words, `held` or `killed`."""
        scenario = {"key": self.key, "folder": str(self.folder), "turns": turns, **options}
        print(json.dumps(scenario), file=self.host.stdin, flush=True)
        if int(self.host.stdout.readline()):
            self.served.approve(self.key, decision="stop")
            return "killed"
        outcome = (self.folder / "outcome").read_text()
        assert not outcome.startswith("Traceback"), outcome[-2500:]
        return outcome

    def log(self, name):
        file = self.folder / name
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def approve(self, verdict=None, **fields):
        self.served.approve(self.key, verdict, **fields)

    @property
    def run(self):
        return self.served.find(self.key)


@pytest.fixture
def agent(host, served, key, tmp_path):
    return Agent(host, served, key, tmp_path)


@pytest.mark.parametrize(
    ("point", "verdict", "mode", "told"),
    [
        ("before", None, "async", "receipt t1"),
        ("inside, unpaid", "did_not_happen", "sync", "receipt t1"),
        ("inside, paid", "happened", "async", "CR-9"),
        ("after", None, "stream", "receipt t1"),
    ],
)
def test_a_kill_repeats_no_model_call_and_no_tool(agent, point, verdict, mode, told):
    assert agent(LOOK_THEN_PAY, die=point, mode=mode) == "killed"
    agent.approve(verdict, choices={"reference-": "CR-9"} if verdict == "happened" else {})
    assert told in agent(LOOK_THEN_PAY, mode=mode)
    assert (agent.log("paid"), agent.log("asked"), agent.log("looked")) == (
        [["t1", 40]],
        [0, 1, 2],
        ["t1"],
    )


@pytest.mark.parametrize("hang", ["raises", "time limit"])
def test_a_time_out_never_reaches_the_model(agent, hang):
    assert agent(PAY, hang=hang) == "held"
    assert (agent.log("asked"), agent.run["effects"][0]["status"]) == ([0], "in_doubt")
    agent.approve("happened")
    assert "happened" in agent(PAY)
    assert len(agent.log("paid")) == 1


@pytest.mark.parametrize(("repeat", "payments"), [("same", 1), ("new", 2)])
def test_going_back_puts_the_reworded_call_before_a_person(agent, repeat, payments):
    agent(LOOK_THEN_PAY, die="after")
    agent.approve(resume_from=1)
    assert (agent(LOOK_THEN_PAY), agent.run["reason"]) == ("held", "possible_repeat")
    page = agent.served.approver.http.get(agent.run["review_url"]).text
    assert all(words in page for words in ("Earlier: done", "Asked for now", "Last turns"))
    agent.approve(choices={"repeat-": repeat})
    assert "receipt t1" in agent(LOOK_THEN_PAY)
    assert len(agent.log("paid")) == payments


@pytest.mark.parametrize(
    "how",
    [
        {"refund": {"approve": True, "editable": ["amount"]}},
        {"own_approval": True, "refund": {"editable": ["amount"]}},
    ],
)
def test_a_turns_gated_calls_make_one_review_and_edits_arrive(agent, how):
    turns = [[["refund", "t1"], ["refund", "t2"], ["refund", "t3"], ["lookup", "t1"]]]
    assert agent(turns, **how) == "held"
    assert [effect["status"] for effect in agent.run["effects"]] == ["proposed"] * 3
    agent.approve(choices={"edit-": "25"})
    assert agent(turns, **how).count("A person changed") == 3
    assert sorted(agent.log("paid")) == [["t1", 25], ["t2", 25], ["t3", 25]]


@pytest.mark.parametrize("how", [{"refund": {"approve": True}}, {"own_approval": True}])
def test_a_denial_reaches_the_model(agent, how):
    assert agent(PAY, mode="sync", **how) == "held"
    agent.approve(choices={"proposal-": "deny"})
    assert "denied" in agent(PAY, mode="sync", **how)
    assert agent.log("paid") == []


def test_a_knowing_second_refund_needs_no_review_even_after_a_resume(agent):
    turns = [[["refund", "t1"]], [["refund", "t1"], ["refund", "t1"]]]
    agent(turns, die="after"), agent.approve()
    assert agent(turns).count("receipt t1") == len(agent.log("paid")) == 3


def test_a_sub_agent_pays_once(agent):
    assert agent(PAY, sub_agent=True, die="after") == "killed"
    agent.approve()
    assert "receipt t1" in agent(PAY, sub_agent=True)
    assert (len(agent.log("paid")), agent.log("asked")) == (1, [0, 0, 1, 1])


def test_the_frameworks_own_retry_or_question(agent):
    if agent.host.framework == "langgraph":
        assert "receipt t1" in agent(PAY, retried=True, key=f"{agent.key}-retried")
        assert len(agent.log("paid")) == 1
    turns = [[["ask", "t1"]]]
    if agent.host.framework == "openai_agents":
        # It has no tool that asks. Its retry is the model's own, after arguments that do not fit.
        assert "had no effect" in agent([[["refund", 5]]])
        return
    assert agent(turns) == "held"
    agent.approve(choices={"answer-": "savings"})
    assert "savings" in agent(turns)


def only(framework):
    own = pytest.param(framework, marks=pytest.mark.xdist_group(framework))
    return pytest.mark.parametrize("host", [own], indirect=True)


@only("openai_agents")
@pytest.mark.parametrize("hand_off", ["plain", "wrapped"])
def test_the_agent_that_is_handed_the_job_pays_once(agent, hand_off):
    assert agent(PAY, hand_off=hand_off, die="inside, paid") == "killed"
    agent.approve("happened")
    assert "happened" in agent(PAY, hand_off=hand_off)
    assert (len(agent.log("paid")), agent.log("asked")) == (1, [0, 1])


@only("openai_agents")
@pytest.mark.parametrize(("answer", "said"), [("yes", "Allowed: True"), ("no", "Allowed: False")])
def test_a_hosted_tools_approval_is_a_question(agent, answer, said):
    assert agent([], hosted_tool=True) == "held"
    agent.approve(choices={"answer-": answer})
    assert agent([], hosted_tool=True) == said


@only("langgraph")
def test_a_tool_that_returns_a_command_pays_once(agent):
    assert agent(PAY, command=True, die="after") == "killed"
    agent.approve()
    assert "receipt t1" in agent(PAY, command=True)
    assert len(agent.log("paid")) == 1


@only("langgraph")
@pytest.mark.parametrize("how", [{"mode": "stream"}, {"mode": "sync", "chunks": True}])
def test_a_breakpoint_waits_for_a_person(agent, how):
    assert (agent(PAY, breakpoints=["tools"], **how), agent.log("paid")) == ("held", [])
    agent.approve(choices={"answer-": "Go on"})
    assert "receipt t1" in agent(PAY, breakpoints=["tools"], **how)
    assert len(agent.log("paid")) == 1


@only("pydantic_ai")
def test_a_tool_that_asks_the_model_to_retry_pays_once(agent):
    assert "receipt t1" in agent(PAY, retried=True)
    assert [effect["status"] for effect in agent.run["effects"]] == ["failed", "done"]
    assert len(agent.log("paid")) == 1


def test_the_example_runs(host, served):
    def run():
        command = [frameworks.python(), REPOSITORY / "examples" / f"{host.framework}_agent.py"]
        return subprocess.check_output(command, env=frameworks.environment(served), text=True)

    assert "waits for a person" in run()
    served.approve(f"example-{host.framework}", choices={"edit-": "250"})
    assert "Paying 250" in run()


def test_the_saver_conforms(served):
    command = [frameworks.python(), "-m", "tests.frameworks.programs.conformance"]
    done = subprocess.run(
        command, env=frameworks.environment(served), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
