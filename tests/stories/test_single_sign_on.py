"""OpenID Connect in Chromium, against a certified provider."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.services import free_port, node_packages, program
from tests.support.site import REPOSITORY

DANA = {"email": "dana@example.com", "email_verified": True, "groups": ["cn=finance"]}
MAP_FINANCE = """
from django.contrib.auth.models import Group
Group.objects.get(name="Finance").mappings.create(claimed="cn=finance")
"""


@pytest.fixture
def provider(site, tmp_path):
    node_packages(REPOSITORY / "tests")
    port, file = free_port(), tmp_path / "people.json"

    def script(spoilt=None, **people):
        file.write_text(json.dumps({"people": people, "spoilt": spoilt or {}}))

    script()
    site.environment |= {
        "RUNHOLD_OIDC_ISSUER": f"http://127.0.0.1:{port}",
        "RUNHOLD_OIDC_CLIENT_ID": "runhold",
        "RUNHOLD_OIDC_CLIENT_SECRET": "secret",
        "RUNHOLD_OIDC_ONLY": "1",
        "RUNHOLD_RECENT_SIGN_IN": "600",
    }
    site.add_user("dana", "--group", "Finance")
    site.add_agent("refunds", "--owner", "dana", "--approver-group", "Finance")
    site.run("shell", "-c", MAP_FINANCE)
    site.serve()
    source = Path(__file__).with_name("identity_provider.mjs")
    command = [program("node"), source, str(port), f"{site.url}/admin/sso/callback/", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert any("listening" in line for line in process.stdout)
        yield script
        process.kill()


def sign_in(page, subject):
    page.get_by_role("link", name="Sign in with single sign-on").click()
    page.wait_for_load_state()
    if page.locator("[name=login]").count():
        page.fill("[name=login]", subject), page.fill("[name=password]", "any")
        page.get_by_role("button", name="Sign-in").click()
        page.get_by_role("button", name="Continue").click()


def test_from_an_alerts_link_to_an_approval_that_follows_the_groups(site, provider, browser):
    def arrive(subject):
        page = browser.new_page()
        page.goto(url)
        expect(page.locator("[name=password]")).to_have_count(0)
        sign_in(page, subject)
        return page

    url = site.stopped_run(key="order-7")["review_url"]
    for claim in ("iss", "aud", "nonce", "state"):
        provider({claim: "wrong"}, d1=DANA)
        expect(arrive("d1").locator("body")).to_contain_text("was not accepted")
    provider(impostor=DANA | {"email_verified": False})
    expect(arrive("impostor").locator("body")).to_contain_text("has not verified")

    # The provider says that she signed in an hour ago, so approving sends her back to it.
    provider({"auth_time": int(time.time()) - 3600}, d1=DANA)
    page = arrive("d1")
    page.fill("[name=comment]", "Checked with the bank")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.locator("body")).to_contain_text("needs a recent sign-in")
    provider(d1=DANA)
    sign_in(page, "d1")
    expect(page.locator("[name=comment]")).to_have_value("Checked with the bank")
    assert site.find("order-7")["status"] == "stopped"
    page.get_by_role("button", name="Approve", exact=True).click()
    site.await_status("order-7", "approved")

    provider(d2=DANA)
    expect(arrive("d2").locator("body")).to_contain_text("another person's here")
    provider(d1=DANA | {"email": "renamed@example.com", "groups": []})
    arrive("d1")
    site.await_status("order-7", "stopped")
    provider(new=DANA | {"email": "nia@example.com", "name": "Nia Okafor"})
    expect(arrive("new").get_by_role("button", name="Approve", exact=True)).to_be_visible()
    assert '"single sign-on"' in site.run("export_audit").stdout
