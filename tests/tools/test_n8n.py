"""The two shipped workflows, imported into real n8n."""

import os
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import requests

from tests.support.services import eventually, free_port
from tests.support.site import REPOSITORY, Approver

NO_CALLING_HOME = [
    "N8N_DIAGNOSTICS_ENABLED",
    "N8N_VERSION_NOTIFICATIONS_ENABLED",
    "N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED",
    "N8N_TEMPLATES_ENABLED",
    "N8N_COMMUNITY_PACKAGES_ENABLED",
    "N8N_DYNAMIC_BANNERS_ENABLED",
    "N8N_LICENSE_AUTO_RENEW_ENABLED",
]


@pytest.fixture
def n8n(npm_tool, postgres, site, receiver, receivers, tmp_path):
    command = npm_tool("n8n", "n8n@2.35.7", "--ignore-scripts")
    port, database = free_port(), urlsplit(postgres.new_database())
    # Whatever it still tries to fetch goes to a stand-in on loopback.
    dead_end = f"http://127.0.0.1:{receivers().port}"
    environment = dict.fromkeys(NO_CALLING_HOME, "false") | {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "HTTPS_PROXY": dead_end,
        "NO_PROXY": "127.0.0.1,localhost",
        "N8N_DISABLED_MODULES": "mcp-registry",
        "N8N_LISTEN_ADDRESS": "127.0.0.1",
        "N8N_PORT": str(port),
        "N8N_RUNNERS_BROKER_PORT": str(free_port()),
        "DB_TYPE": "postgresdb",
        "DB_POSTGRESDB_HOST": "127.0.0.1",
        "DB_POSTGRESDB_PORT": str(database.port),
        "DB_POSTGRESDB_USER": database.username,
        "DB_POSTGRESDB_DATABASE": database.path[1:],
    }
    url = f"http://127.0.0.1:{port}/webhook"
    site.add_user("dana")
    site.add_agent("refunds", "--owner", "dana")
    site.add_channel("webhook", f"{url}/approved", "--events", "run.approved")
    site.serve()

    (folder := tmp_path / "workflows").mkdir()
    hook_url = site.url + urlsplit(site.hook_url).path
    for file in (REPOSITORY / "integrations" / "n8n").glob("*.json"):
        text = file.read_text().replace("https://payments.example.com/refunds", receiver.url)
        text = text.replace("https://runhold.example.com/hooks/YOUR_HOOK_TOKEN", hook_url)
        (folder / file.name).write_text(text)
    for step in (
        ["import:workflow", "--separate", f"--input={folder}"],
        ["publish:workflow", "--id=runholdAskRefund"],
        ["publish:workflow", "--id=runholdPayRefund"],
    ):
        subprocess.run([command, *step], env=environment, check=True, timeout=300)
    process = subprocess.Popen([command, "start"], env=environment)

    def is_listening():
        with suppress(requests.ConnectionError):
            return "POST" in requests.get(f"{url}/approved", timeout=60).text

    try:
        eventually(is_listening, 240, what="n8n")
        yield url
    finally:
        process.terminate()
        process.wait()


def test_an_edited_refund_is_paid_once_and_a_denied_one_never(n8n, site, receiver):
    def draft(order):
        return requests.post(f"{n8n}/refunds", json={"order": order, "amount": 59.5}, timeout=60)

    dana, review_url = Approver(site.url, "dana"), draft("1042").json()["review_url"]
    assert draft("1042").json()["code"] == "duplicate"
    receiver.script.append((200, '{"id": "R-1"}', {"Content-Type": "application/json"}))
    dana.decide(review_url, choices={"edit-": "25"})
    run = site.await_status("1042", "completed")
    requests.post(f"{n8n}/approved", json={"data": {"run_id": run["id"]}}, timeout=60)

    dana.decide(draft("1043").json()["review_url"], choices={"proposal-": "deny"})
    site.await_status("1043", "completed")
    [payment] = receiver.received
    assert payment.json == {"order": "1042", "amount": 25}
    [effect] = site.api("GET", f"/runs/{run['id']}").json()["effects"]
    assert effect["result"] == {"reference": "R-1"}
