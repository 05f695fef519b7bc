import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from tests.support.doors import ok
from tests.support.receivers import text_of
from tests.support.site import PASSWORD

TWO_STEP = "/admin/two-step/"


def sign_in(client, password=PASSWORD, username="dana"):
    return client.post("/admin/login/", {"username": username, "password": password})


def code():
    return f"{totp(TOTPDevice.objects.get().bin_key):06d}"


def test_guessing_locks_one_username_for_a_while(approver, owner, clock):
    assert [sign_in(Client(), "wrong").status_code for _ in range(5)] == [200] * 4 + [429]
    assert "Too many wrong passwords" in sign_in(Client()).text
    assert sign_in(Client(), username="olga").status_code == 302
    clock(timedelta(minutes=16))
    assert sign_in(Client()).status_code == 302


def test_a_password_is_reset_by_email_and_validated(approver, smtp):
    client = Client()
    for _ in range(5):
        sign_in(client, "wrong")
    client.post("/admin/password-reset/", {"email": "dana@example.com"}, HTTP_HOST="localhost")
    form = client.get(re.search(r"http://testserver\S+", text_of(smtp.mail[0]))[0]).url

    def choose(password):
        return client.post(form, {"new_password1": password, "new_password2": password})

    assert "too common" in choose("password1").text
    assert choose("another unusual passphrase").status_code == 302
    assert sign_in(Client(), "another unusual passphrase").status_code == 302


def test_once_set_up_a_code_is_needed_and_works_once(worker, approver, clock):
    ok(worker.stop())
    assert "data:image/svg" in approver.read(TWO_STEP)
    first = code()
    assert approver.client.post(TWO_STEP, {"code": f"{first[:3]} {first[3:]}"}).status_code == 302
    form = approver.form(worker)

    approver.client = Client()
    sign_in(approver.client)
    asked = approver.submit(worker, form).url
    assert (asked.startswith(TWO_STEP), worker.view()["status"]) == (True, "stopped")
    assert 'id="secret"' not in approver.read(asked)
    assert "was used already" in approver.client.post(asked, {"code": first}).text
    clock(60)
    assert approver.client.post(asked, {"code": code(), "switch_off": ""}).url == worker.review_url
    approver.approve(worker)

    clock(60)
    approver.client.post(TWO_STEP, {"code": code(), "switch_off": ""})
    assert not TOTPDevice.objects.exists()


@pytest.mark.parametrize("url", ["/admin/", "/admin/checkpoints/run/export/", "/admin/auth/user/"])
def test_compulsory_otp_admits_nobody_without_it(administrator, settings, url):
    settings.RUNHOLD_REQUIRE_OTP = True
    asked = administrator.client.get(url).url
    assert "needs a second step" in administrator.read(asked)
    assert administrator.client.post(asked, {"code": code()}).url == url
    assert administrator.client.get(url).status_code == 200


def test_an_administrator_adds_a_person_who_can_sign_in(administrator):
    form = {
        "username": "eve",
        "password1": PASSWORD,
        "password2": PASSWORD,
        "email": "e@example.com",
    }
    assert administrator.client.post("/admin/auth/user/add/", form).status_code == 302
    assert sign_in(Client(), username="eve").status_code == 302


def test_an_administrator_removes_a_lost_authenticator(administrator, approver):
    TOTPDevice.objects.create(user=approver.user)
    chosen = {
        "action": "remove_authenticator",
        "_selected_action": User.objects.get(username="dana").pk,
    }
    administrator.client.post("/admin/auth/user/", chosen)
    assert "Waiting for you" in approver.read("/admin/")


def test_pages_load_nothing_from_outside_and_cannot_be_framed(approver):
    response = approver.client.get("/admin/")
    policy = response["Content-Security-Policy"]
    assert ("default-src 'none'" in policy, "frame-ancestors 'none'" in policy) == (True, True)
    assert ("unsafe" in policy, response["X-Frame-Options"]) == (False, "DENY")


def test_a_reset_link_is_never_printed(approver, capsys, mailoutbox):
    asked = Client().post("/admin/password-reset/", {"email": "dana@example.com"})
    assert ("sends no mail" in asked.text, mailoutbox, capsys.readouterr().out) == (True, [], "")


def test_the_reset_form_cannot_flood_an_inbox(owner, smtp):
    for _ in range(6):
        Client().post("/admin/password-reset/", {"email": "olga@example.com"})
    assert len(smtp.mail) == 3
