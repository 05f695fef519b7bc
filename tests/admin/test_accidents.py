"""What approvers do by accident: press twice, let the sign-in lapse, keep two tabs open."""

from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client

from checkpoints.admin import values
from checkpoints.common.text import local_time
from checkpoints.models import Decision
from tests.support.doors import fields_of, ok
from tests.support.site import PASSWORD


@pytest.fixture
def stopped(worker):
    ok(worker.checkpoint("verify")), ok(worker.checkpoint("pay"))
    ok(worker.stop(detail="The scorer timed out"))
    return worker


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_second_press_is_told_that_the_first_stands(stopped, approver, decision):
    form = approver.form(stopped)
    approver.submit(stopped, form, decision)
    again = approver.submit(stopped, form, decision)
    assert ("It stands" in again.text, "Nothing was recorded" in again.text) == (True, False)
    otherwise = approver.submit(stopped, form, decision, comment="Other")
    assert (otherwise.status_code, Decision.objects.count()) == (409, 1)
    assert "this time was not recorded" in otherwise.text


def test_a_second_press_does_not_claim_that_a_revoked_approval_stands(stopped, approver):
    form = approver.form(stopped)
    approver.submit(stopped, form), approver.decide(stopped, "revoke")
    assert "Since then it was revoked" in approver.submit(stopped, form).text
    assert stopped.row.status == "stopped"


@pytest.mark.parametrize(("lifetime", "waited", "waits"), [(86400, 7200, False), (60, 61, True)])
def test_a_run_is_in_the_queue_just_when_ones_approval_does_not_count(
    configure, second, stopped, approver, clock, lifetime, waited, waits
):
    configure(approval_ttl=lifetime)
    approver.approve(stopped)
    clock(waited)
    assert (stopped.review_url in approver.read("/admin/")) is waits


def test_a_stale_form_keeps_the_checkpoint_and_the_comment(stopped, approver):
    form = approver.form(stopped) | {"resume_from": "1", "comment": "Mine"}
    ok(stopped.finish("mail"))
    kept = fields_of(approver.submit(stopped, form).text)
    assert (kept["resume_from"], kept["comment"]) == ("1", "Mine")


def sign_in_after(response, client):
    asked = client.get(response.url)
    assert "sign-in had ended" in asked.text
    return client.post(response.url, {"username": "dana", "password": PASSWORD}, follow=True)


def test_a_form_sent_after_the_sign_in_ended_comes_back_filled_in(stopped, approver):
    form = approver.form(stopped) | {"resume_from": "1", "comment": "Mine"}
    approver.client.logout()
    landed = sign_in_after(approver.submit(stopped, form), approver.client)
    assert "Nothing was recorded" in landed.text
    assert (fields_of(landed.text)["comment"], stopped.row.status) == ("Mine", "stopped")


def test_a_snooze_after_the_sign_in_ended_leads_back_to_the_run(stopped):
    client, url = Client(), stopped.review_url.replace("review", "snooze")
    landed = sign_in_after(client.post(url, {"hours": "1"}), client)
    assert landed.redirect_chain[-1][0] == stopped.review_url


def test_every_error_page_is_styled_and_leads_somewhere(stopped, approver):
    approver.client.handler.enforce_csrf_checks = True
    assert approver.client.post("/admin/login/?next=/admin/x/").url == "/admin/x/"
    for response, status in [
        (approver.client.post(stopped.review_url), 403),
        (approver.client.get("/admin/auth/user/"), 403),
        (approver.client.get("/admin/checkpoints/run/reject/"), 405),
        (approver.client.get("/admin/nowhere/"), 404),
    ]:
        assert response.status_code == status
        assert ("desk.css" in response.text, "Back to Runhold" in response.text) == (True, True)


def test_a_long_letter_is_readable_and_hides_no_amount(worker, approver):
    args = {"letter": "Здравствуйте!." * 110, "payee": {"name": "Zoë"}, "amount": 900}
    ok(worker.stop(proposed=[{"name": "mail", "args": args}]))
    page = approver.read(worker.review_url)
    assert ("<details><summary>Здравствуйте" in page, "\\u04" in page) == (True, False)
    assert ("<dt>amount</dt><dd>900</dd>" in page, "name</dt><dd>Zoë</dd>" in page) == (True, True)


@pytest.mark.parametrize("unseen", "\r\x7f\xa0\u061c\u2028\u2800\u3164\ufe0f\U000e0041")
def test_every_character_that_cannot_be_seen_is_marked(unseen):
    assert values.visible(f"é{unseen}1").encode("latin-1").lower().startswith(b"\xe9\\u")


def test_every_done_effect_can_be_inspected(worker, approver):
    for number in range(52):
        ok(worker.finish(f"pay-{number}", result=f"R{number}R"))
    pages = approver.read(worker.review_url) + approver.read(
        worker.review_url.replace("review", "effects")
    )
    assert all(f"R{number}R" in pages for number in range(52))


def test_a_time_has_its_zone_even_when_the_clocks_go_back(settings):
    settings.TIME_ZONE = "Europe/Lisbon"
    assert local_time(datetime(2026, 10, 25, 0, 30, tzinfo=UTC)) == "25 Oct 2026, 01:30:00 WEST"


def test_a_rejection_does_not_hide_why_the_agent_stopped(stopped, api, approver):
    following = api.start()
    ok(following.stop())
    form = approver.form(stopped) | {"decision": "reject", "comment": "By phone"}
    assert approver.client.post(f"{stopped.review_url}?then=next", form).url == following.review_url
    page = approver.read(stopped.review_url)
    assert ("The scorer timed out" in page, "By phone" in page) == (True, True)


def test_checkpoints_that_were_set_aside_are_marked(stopped, approver):
    approver.approve(stopped, resume_from=1), ok(stopped.claim())
    assert (
        approver.read(stopped.review_url.replace("review", "checkpoints")).count("Set aside") == 1
    )


def test_a_stale_run_with_no_checkpoint_is_warned_of(worker, approver, clock):
    ok(worker.stop()), clock(timedelta(days=2))
    assert "This run is stale" in approver.read(worker.review_url)


def test_the_note_is_offered_as_it_was_written(worker, approver):
    ok(worker.post("checkpoints", "## Next\n<!-- an aside -->\n- Pay", kind="text/markdown"))
    assert "&lt;!-- an aside --&gt;" in approver.read(worker.review_url)
