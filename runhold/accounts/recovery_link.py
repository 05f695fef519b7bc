"""The link that `runhold recover` prints. It signs an administrator in, once."""

from django.conf import settings
from django.contrib import admin, auth, messages
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from checkpoints.history import installation
from runhold.accounts import passwords, sessions


class Tokens(PasswordResetTokenGenerator):
    """A token holds the time of the last sign-in, so the next one ends it."""

    key_salt = "runhold.recovery_link"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        # Django's own leaves out the fraction of a second.
        return f"{super()._make_hash_value(user, timestamp)}{user.last_login}"


def url_for(person: User) -> str:
    return settings.RUNHOLD_ORIGIN + reverse(
        "recovery_link", args=[person.pk, Tokens().make_token(person)]
    )


@never_cache
def sign_in(request: HttpRequest, person_id: int, token: str) -> HttpResponse:
    person = User.objects.filter(pk=person_id, is_active=True, is_superuser=True).first()
    if person is None or not Tokens().check_token(person, token):
        messages.error(request, "That link was used, or is too old. Run `runhold recover` again.")
        return redirect("admin:login")
    if request.method != "POST":
        context = admin.site.each_context(request) | {"title": f"Sign in as {person}"}
        return render(request, "admin/accounts/recovery_link.html", context)
    auth.login(request, person, passwords.BACKEND)
    # The link proves access to the server, which is no recent sign-in of this person's.
    sessions.note_sign_in(request, proved_at=0)
    installation.record("recovery_link.used", name=person.username)
    return redirect("admin:index")
