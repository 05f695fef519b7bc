import base64
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, User
from django.core.cache import cache
from django.test import Client
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from checkpoints.models import Event
from runhold import startup
from runhold.models import Authenticator
from tests.support.commands import command
from tests.support.doors import ok
from tests.support.receivers import text_of
from tests.support.site import PASSWORD

TWO_STEP = "/admin/two-step/"


def sign_in(client, password=PASSWORD, username="dana"):
    return client.post("/admin/login/", {"username": username, "password": password})


def key_on(page):
    return base64.b32decode(re.search(r'id="secret">(\w+)', page)[1])


def code(key=None):
    return f"{totp(key or Authenticator.objects.get().bin_key):06d}"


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
    key = key_on(approver.read(TWO_STEP))
    assert not Event.objects.filter(type__startswith="authenticator").exists()
    first = code(key)
    assert approver.client.post(TWO_STEP, {"code": f"{first[:3]} {first[3:]}"}).status_code == 302
    assert key.hex() not in TOTPDevice.objects.get().key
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
    assert "needs a second step" in (page := administrator.read(asked))
    assert administrator.client.post(asked, {"code": code(key_on(page))}).url == url
    assert administrator.client.get(url).status_code == 200


def test_an_administrator_adds_a_person_who_can_sign_in(administrator):
    form = {
        "username": "eve",
        "password1": PASSWORD,
        "password2": PASSWORD,
        "email": "e@example.com",
    }
    assert "required" in administrator.client.post("/admin/auth/user/add/", form).text
    form["first_name"] = "Eve"
    assert administrator.client.post("/admin/auth/user/add/", form).status_code == 302
    assert sign_in(Client(), username="eve").status_code == 302


def test_an_administrator_removes_a_lost_authenticator(administrator, approver):
    TOTPDevice.objects.create(user=approver.user)
    chosen = {
        "action": "remove_authenticator",
        "_selected_action": User.objects.get(username="dana").pk,
    }
    administrator.client.post("/admin/auth/user/", chosen)
    assert "/login/" in approver.client.get(TWO_STEP).url
    sign_in(approver.client)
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


def edit(administrator, person, **changes):
    user = person.user
    form = {name: getattr(user, name) for name in ("username", "first_name", "email")}
    return administrator.client.post(f"/admin/auth/user/{user.pk}/change/", form | changes)


def test_a_recovery_code_works_once(approver, clock):
    approver.client.post(TWO_STEP, {"code": code(key_on(approver.read(TWO_STEP)))})
    assert "no recovery codes" in approver.read("/admin/")
    form = {"recovery_codes": "", "press": "1"}
    [first, *others] = re.findall(r"\w{5}(?:-\w{5}){3}", approver.client.post(TWO_STEP, form).text)
    clock(60)
    assert (len(others), first in approver.client.post(TWO_STEP, form).text) == (9, False)
    for status in (302, 200):
        sign_in(client := Client())
        assert client.post(TWO_STEP, {"code": first.upper()}).status_code == status


@pytest.mark.django_db(transaction=True)
def test_a_plain_key_is_encrypted_at_the_next_start(approver):
    plain = TOTPDevice.objects.create(user=approver.user).bin_key
    startup.prepare()
    assert plain.hex() not in TOTPDevice.objects.get().key
    assert Authenticator.objects.get().bin_key == plain


def test_a_reactivated_person_must_sign_in_again(administrator, approver):
    edit(administrator, approver), edit(administrator, approver, is_active="on")
    assert "/login/" in approver.client.get("/admin/").url


def test_people_shows_a_lockout_and_a_new_password_ends_it(administrator, approver):
    for _ in range(5):
        sign_in(Client(), "wrong")
    assert "Locked out" in administrator.read("/admin/auth/user/")
    form = dict.fromkeys(["password1", "password2"], "another unusual passphrase")
    administrator.client.post(f"/admin/auth/user/{approver.user.pk}/password/", form)
    assert sign_in(Client(), form["password1"]).status_code == 302


def test_a_reset_that_was_not_mailed_says_so_and_is_not_counted(approver, smtp):
    def ask():
        return Client().post("/admin/password-reset/", {"email": "dana@example.com"})

    cache.clear(), smtp.close()
    assert all("was not sent" in ask().text for _ in range(4))
    smtp.start()
    assert (ask().status_code, len(smtp.mail)) == (302, 1)


def test_the_only_administrator_stays_one(administrator):
    assert "only administrator" in edit(administrator, administrator, is_active="on").text
    url = f"/admin/auth/user/{administrator.user.pk}/delete/"
    assert administrator.client.post(url, {"post": "yes"}).status_code == 403


@pytest.mark.django_db(transaction=True)
def test_recover_lets_an_administrator_in_once_with_passwords_off(
    administrator, approver, settings
):
    settings.RUNHOLD_PASSWORDS = False
    TOTPDevice.objects.create(user=administrator.user)
    assert sign_in(Client(), username="root").status_code == 200
    assert command("recover", "dana")[0] == 1
    link, client = command("recover", "root")[1].strip(), Client()
    assert client.get(link).status_code == 200
    assert "Waiting for you" in client.post(link, follow=True).text
    assert "was used" in Client().post(link, follow=True).text


def test_a_deleted_auditor_group_comes_back_with_its_right(administrator):
    Group.objects.filter(name="Auditor").delete()
    administrator.client.post("/admin/auth/group/add/", {"name": "Auditor"})
    assert Group.objects.get(name="Auditor").permissions.get().codename == "view_event"
