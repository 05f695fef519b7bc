"""The whole job, against the real `serve`, with real receivers and a real browser."""

import re
import subprocess
import sys

import pytest
from standardwebhooks import Webhook

from tests.support.receivers import text_of
from tests.support.services import eventually, free_port
from tests.support.site import PASSWORD, REPOSITORY, Approver, clean_environment

AGENT = [sys.executable, "-u", REPOSITORY / "runhold" / "demo" / "agent.py"]


def test_an_agent_dies_and_a_person_resumes_it(site, smtp, receivers, browser):
    slack, webhook, ledger = receivers(), receivers(), site.folder / "ledger"
    site.environment["EMAIL_URL"] = smtp.url
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana", "--idle-timeout", "5")
    site.add_channel("slack", slack.url)
    site.add_channel("email", "approvers")
    secret = site.add_channel("webhook", webhook.url)["secret"]
    site.serve()
    environment = clean_environment() | {"RUNHOLD_URL": site.url, "RUNHOLD_TOKEN": site.token}

    with subprocess.Popen([*AGENT, ledger], env=environment, stdout=subprocess.PIPE) as agent:
        next(line for line in agent.stdout if line.startswith(b"score_fraud"))
        agent.kill()
    eventually(lambda: slack.received and webhook.received and smtp.mail, what="the alerts")

    data = Webhook(secret).verify(webhook.received[0].body, webhook.received[0].headers)["data"]
    assert (data["reason"], data["next_step"]) == ("idle_timeout", "score_fraud")
    assert data["must_not_repeat"] == "provisional_credit"
    assert data["review_url"] in slack.received[0].json["text"]
    [link] = re.findall(r"http://\S+", text_of(smtp.to("dana@example.com")[0]))

    too_soon = subprocess.run([*AGENT, ledger], env=environment, capture_output=True, text=True)
    assert "A person must approve" in too_soon.stderr

    page = browser.new_page()
    page.goto(link)
    page.get_by_label("Username").fill("dana")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    assert page.url == link
    assert "score_fraud" in page.locator(".timeline .here").inner_text()
    page.get_by_role("button", name="Approve", exact=True).click()
    page.get_by_text("waiting for the agent to claim it").wait_for()

    resumed = subprocess.check_output([*AGENT, ledger], env=environment, text=True)
    assert re.findall(r"(\w+): working", resumed) == ["score_fraud", "draft_summary"]
    assert len(ledger.read_text().splitlines()) == 1
    assert site.find("dispute-4711")["status"] == "completed"
    assert [len(slack.received), len(webhook.received), len(smtp.mail)] == [1, 1, 1]


@pytest.mark.one_pass
def test_the_demo_plays_to_its_end_and_touches_no_real_data(tmp_path):
    port, output = free_port(), tmp_path / "output"
    real = {"RUNHOLD_DATA_DIR": str(tmp_path / "real"), "DATABASE_URL": "not even valid"}
    command = [sys.executable, "-m", "runhold", "demo", "--port", str(port)]
    with output.open("w") as log:
        demo = subprocess.Popen(command, env=clean_environment() | real, stdout=log, stderr=log)
    try:
        asks = r"approve:\n\s+(\S+)\n.*\n\s+password: (\S+)"
        link, password = eventually(lambda: re.search(asks, output.read_text())).groups()
        eventually(lambda: f"Review the run: {link}" in output.read_text())
        Approver(f"http://127.0.0.1:{port}", "approver", password).decide(link)
        eventually(lambda: "Ctrl-C ends the demo" in output.read_text())
        assert "shows 1 credit" in output.read_text()
    finally:
        demo.terminate()
        print(output.read_text())
        assert demo.wait(60) == 0
    assert not (tmp_path / "real").exists()
