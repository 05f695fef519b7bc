"""The approver's desk in Chromium, against the real `serve`."""

import pytest

from tests.support.site import PASSWORD

MARKUP = "<img src=x onerror=alert(1)><b id=injected>&amp;</b>{{7*7}}"
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
pytestmark = [pytest.mark.xdist_group("desk"), pytest.mark.one_pass]


@pytest.fixture(scope="module")
def desk(sites, tmp_path_factory):
    site = sites.on_sqlite(tmp_path_factory.mktemp("desk"))
    site.add_user("dana", "--admin")
    site.add_agent("disputes", "--owner", "dana")
    site.add_channel("email", "approvers")
    site.serve()
    yield site
    site.discard()


def doubtful_run(site, key, text="Settle the dispute"):
    plan = [{"id": text, "effects": [f"{text} 1"]}, "score"]
    run = site.api("POST", "/runs", {"goal": text, "key": key, "plan": plan}).json()
    note = {"now": text, "next": [text], "rollback": text, "other": {text: text}}
    proposal = {"name": f"{text} 4", "summary": text, "args": {text: text}}
    for route, body in [
        ("checkpoints", {"kind": "pre_risk", "note": note}),
        ("checkpoints", {"step": text, "result": text, "state": {text: [text]}}),
        ("effects/finish", {"name": f"{text} 2", "outcome": "done", "result": text}),
        ("effects/begin", {"name": f"{text} 3", "summary": text, "args": text}),
        ("stop", {"reason": "error", "detail": text, "proposed": [proposal]}),
    ]:
        assert site.api("POST", f"/runs/{run['id']}/{route}", body, run["lease"]).ok
    return run


def sign_in(page, url):
    page.goto(url)
    page.get_by_label("Username").focus()
    page.keyboard.type("dana")
    page.keyboard.press("Tab")
    page.keyboard.type(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(url)


def tab_to(page, selector):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    raise AssertionError(f"The keyboard never reached {selector}.")


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_whole_flow_by_keyboard_without_javascript(desk, browser, viewport):
    run = doubtful_run(desk, f"keyboard-{viewport['width']}")
    page = browser.new_page(viewport=viewport, java_script_enabled=False)
    sign_in(page, f"{desk.url}/admin/")
    tab_to(page, f"a[href*='{run['id']}']")
    page.keyboard.press("Enter")
    page.wait_for_url(run["review_url"])
    tab_to(page, "[value=happened]")
    page.keyboard.press("Space")
    # Enter in a field must not stand for the first button.
    page.keyboard.press("Enter")
    tab_to(page, "#comment")
    page.keyboard.type("Checked with the bank")
    assert desk.find(run["key"])["status"] == "stopped"
    tab_to(page, "[value=approve]")
    page.keyboard.press("Enter")
    page.get_by_text("waiting for the agent to claim it").wait_for()
    claimed = desk.api("POST", f"/runs/{run['id']}/claim").json()
    assert claimed["approved_by"][0]["comment"] == "Checked with the bank"


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_pages_are_accessible_fit_and_keep_markup_as_text(desk, browser, axe, viewport, scheme):
    run = doubtful_run(desk, f"{scheme}-{viewport['width']}{MARKUP}", MARKUP)
    page = browser.new_page(viewport=viewport, color_scheme=scheme)
    complaints = []
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    sign_in(page, run["review_url"])
    assert page.locator("h1").inner_text() == MARKUP

    behind = ["review", "checkpoints", "checkpoints/2", "history"]
    urls = [run["review_url"].replace("review", name) for name in behind]
    others = ["", "checkpoints/run/", "checkpoints/agent/1/connect/", "two-step/"]
    for url in urls + [f"{desk.url}/admin/{path}" for path in others]:
        page.goto(url)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        page.evaluate(axe)
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [v for v in violations if v["impact"] in ("serious", "critical")]
        assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], url
        assert page.locator("#injected").count() == 0, url
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], url
    assert complaints == []


def test_the_api_reference_works_under_the_content_security_policy(desk, browser):
    page = browser.new_page()
    page.goto(f"{desk.url}/api/v1/docs")
    page.get_by_text("Begin Effect").click()
    page.get_by_text("Runhold-Lease", exact=False).last.wait_for()
    assert page.get_by_text("Ask before acting.").is_visible()


def test_a_row_of_the_queue_opens_its_run_and_only_its_label_filters(desk, browser):
    run = desk.stopped_run(goal="Has a label", labels={"region": "eu"})
    page = browser.new_page(viewport=DESKTOP)
    sign_in(page, f"{desk.url}/admin/")
    page.get_by_role("link", name="region:eu").click()
    page.get_by_text("Only runs labelled region:eu").wait_for()
    with page.expect_navigation():
        page.locator(".queue > li").click()
    assert page.url == run["review_url"]
