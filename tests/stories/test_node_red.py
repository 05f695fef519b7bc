"""The shipped flow, in real Node-RED, against the real `serve`."""

import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest
import requests

from tests.support.services import eventually, free_port, node_packages, program
from tests.support.site import REPOSITORY, Approver, clean_environment

pytestmark = pytest.mark.one_pass

FOLDER = REPOSITORY / "integrations" / "node-red"


class NodeRed:
    def __init__(self, command, site, bank, mail):
        self.command, self.site, self.bank, self.mail = command, site, bank, mail
        self.port, self.log_file = free_port(), site.folder / "node-red.log"
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        environment = clean_environment() | {
            "NODE_RED_PORT": str(self.port),
            # Before its first `serve`, a site prints URLs with the default port.
            "RUNHOLD_HOOK_URL": self.site.url + urlsplit(self.site.hook_url).path,
            "PAYMENT_URL": self.bank.url,
            "MAIL_URL": self.mail.url,
            "no_proxy": "127.0.0.1",
        }
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(self.command, env=environment, stdout=log, stderr=log)

    def await_log(self, text):
        eventually(lambda: text in self.log or self.process.poll() is not None, what=text)
        assert text in self.log

    @property
    def log(self):
        return self.log_file.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def draft(self, order, amount=59.5):
        draft = {"order": order, "email": "kim@example.com", "amount": amount}
        return requests.post(f"{self.url}/refunds", json=draft, timeout=60)

    def calls(self):
        return len(self.bank.received), len(self.mail.received)

    def replay(self, order):
        """Replay both flows, see that nothing changes, and give the codes that halted them."""
        key = f"refund-{order}"
        run, calls = self.site.find(key), self.calls()
        first = self.draft(order, amount=9000)
        event = {"type": "run.approved", "data": {"key": key, "run_id": run["id"]}}
        second = requests.post(f"{self.url}/approved", json=event, timeout=60)
        assert (first.status_code, second.status_code) == (409, 200)
        assert (self.site.find(key), self.calls()) == (run, calls)
        return first.json()["code"], second.json()["code"]


@pytest.fixture(scope="module")
def command():
    node = program("node")
    version = subprocess.check_output([node, "--version"], text=True).strip()
    if tuple(map(int, version.removeprefix("v").split(".")[:2])) < (22, 9):
        pytest.skip(f"Node-RED needs node 22.9 or later, and this is {version}")
    red = node_packages(FOLDER) / "node-red" / "red.js"
    return [node, red, "--settings", FOLDER / "settings.js", "--no-telemetry"]


@pytest.fixture
def flows(command, site, receivers, request):
    path = getattr(request, "param", "approved")
    flows = NodeRed(command, site, bank=receivers(), mail=receivers())
    site.add_user("dana")
    site.add_agent("refunds", "--owner", "dana", "--gate", "refund")
    flows.start()
    try:
        site.add_channel("webhook", f"{flows.url}/{path}", "--events", "run.approved")
        site.serve()
        flows.await_log("Started flows")
        yield flows
    finally:
        flows.kill()
        print(flows.log, file=sys.stderr)


def hold_next_call(receiver, *answer):
    """The receiver takes its next call, and answers only once the returned event is set."""
    release = threading.Event()
    receiver.script.append(lambda handler: release.wait(60) and handler.answer(*answer))
    return release


def effects(run):
    return {effect["name"]: effect for effect in run["effects"]}


def test_a_refund_is_paid_after_approval_and_replays_change_nothing(flows, site):
    dana = Approver(site.url, "dana")
    assert flows.draft("1042", amount="plenty").status_code == 400
    assert site.find("refund-1042") is None

    held = flows.draft("1042")
    assert (held.status_code, flows.calls()) == (202, (0, 0))
    assert flows.replay("1042") == ("run_stopped", "approval_required")

    paying = hold_next_call(flows.bank, 200, '{"id": "R-1"}')
    mailing = hold_next_call(flows.mail, 200)
    dana.decide(held.json()["review_url"])
    for release, calls in [(paying, (1, 0)), (mailing, (1, 1))]:
        eventually(lambda calls=calls: flows.calls() == calls, what=f"{calls} calls")
        assert flows.replay("1042") == ("lease_lost", "not_stopped")
        release.set()
    run = site.await_status("refund-1042", "completed")
    assert flows.replay("1042") == ("run_closed", "run_closed")

    [payment], [mail] = flows.bank.received, flows.mail.received
    done = effects(site.api("GET", f"/runs/{run['id']}").json())
    assert payment.json == {"order": "1042", "amount": 59.5}
    assert (mail.json["to"], mail.json["text"]) == ("kim@example.com", "We have refunded 59.5.")
    for name, call in [("refund", payment), ("mail", mail)]:
        headers = requests.structures.CaseInsensitiveDict(call.headers)
        assert headers["Idempotency-Key"] == done[name]["idempotency_key"]
    assert done["refund"]["result"] == {"reference": "R-1"}
    assert urlsplit(site.hook_url).path not in flows.log


def test_a_payment_of_unknown_outcome_waits_for_a_person_and_is_not_repeated(flows, site):
    dana = Approver(site.url, "dana")

    def finish(order, review_url):
        run = site.await_status(f"refund-{order}", "stopped")
        ledger = effects(site.api("GET", f"/runs/{run['id']}").json())
        assert {name: effect["status"] for name, effect in ledger.items()} == {"refund": "in_doubt"}
        assert flows.replay(order)[1] == "approval_required"
        dana.decide(review_url, verdict="happened")
        site.await_status(f"refund-{order}", "completed")

    # Node-RED dies with the payment made and not yet reported.
    review_url = flows.draft("1").json()["review_url"]
    flows.bank.script.append(lambda handler: flows.kill())
    dana.decide(review_url)
    eventually(lambda: flows.process.poll() is not None, what="the payment")
    flows.start()
    flows.await_log("Started flows")
    assert flows.replay("1") == ("lease_lost", "not_stopped")
    dana.decide(review_url, "stop")
    finish("1", review_url)
    assert flows.calls() == (1, 1)

    # The bank answers with an error, or hangs up. It may have paid either way.
    for order, answer in [("2", (504, "Gateway Timeout")), ("3", lambda handler: None)]:
        review_url = flows.draft(order).json()["review_url"]
        calls = len(flows.bank.received) + 1
        flows.bank.script.append(answer)
        dana.decide(review_url)
        eventually(lambda calls=calls: len(flows.bank.received) == calls, what="the payment")
        finish(order, review_url)
        assert flows.calls() == (calls, calls)

    # A person stops the run during the payment, so the mail is refused and the flow halts.
    review_url = flows.draft("4").json()["review_url"]
    paying = hold_next_call(flows.bank, 200, '{"id": "R-4"}')
    dana.decide(review_url)
    eventually(lambda: flows.calls() == (4, 3), what="the payment")
    dana.decide(review_url, "stop")
    assert "run_stopped" not in flows.log
    paying.set()
    flows.await_log("run_stopped")
    assert flows.calls() == (4, 3)
    dana.decide(review_url)
    site.await_status("refund-4", "completed")
    assert flows.calls() == (4, 4)


@pytest.mark.parametrize("flows", ["take"], indirect=True)
def test_three_steps_pay_the_edited_amount_once(flows, site):
    def ask(amount=59.5):
        draft = {"order": "77", "amount": amount}
        return requests.post(f"{flows.url}/ask", json=draft, timeout=60)

    def take():
        event = {"data": {"run_id": site.find("77")["id"]}}
        return requests.post(f"{flows.url}/take", json=event, timeout=60).json()["code"]

    held = ask().json()
    assert (ask().json()["code"], ask(9000).status_code) == ("duplicate", 409)
    assert take() == "approval_required"
    paying = hold_next_call(flows.bank, 200, '{"id": "R-1"}')
    Approver(site.url, "dana").decide(held["review_url"], choices={"edit-": "25"})
    eventually(lambda: flows.calls() == (1, 0), what="the payment")
    assert take() == "not_stopped"
    paying.set()
    site.await_status("77", "completed")
    assert take() == "run_closed"
    assert [call.json for call in flows.bank.received] == [{"order": "77", "amount": 25}]
