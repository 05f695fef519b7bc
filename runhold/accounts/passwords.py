"""Passwords: resetting one, and switching them all off."""

import logging
from typing import Any

from axes.utils import reset as unlock
from django.conf import settings
from django.contrib.auth import views
from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.forms import PasswordResetForm
from django.core import mail
from django.core.cache import cache
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from checkpoints.common import keys

logger = logging.getLogger(__name__)

# Counted in each web process, so that the form cannot be used to flood an inbox.
MOST_RESETS, RESET_WINDOW = 3, 15 * 60
BACKEND = "django.contrib.auth.backends.ModelBackend"


class UnlessSwitchedOff(BaseBackend):
    """Comes before Django's own backend, and stops it from being asked."""

    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> None:
        if not settings.RUNHOLD_PASSWORDS:
            raise PermissionDenied


class ResetForm(PasswordResetForm):
    def send_mail(  # type: ignore[override]
        self, subject: str, body: str, context: Any, sender: Any, to: str, **_: Any
    ) -> None:
        """Django's own hides a failure."""
        title = render_to_string(subject, context).strip()
        mail.send_mail(title, render_to_string(body, context), sender, [to])


class ChoosePassword(views.PasswordResetConfirmView):
    def form_valid(self, form: Any) -> HttpResponse:
        # Whoever reads the person's mail is no longer guessing.
        unlock(username=form.user.username)
        return super().form_valid(form)


class AskForReset(views.PasswordResetView):
    form_class = ResetForm
    email_template_name = "messages/password_reset.txt"
    subject_template_name = "messages/password_reset_subject.txt"
    # The link is built from the base URL, and never from the request's Host header.
    extra_email_context = {"origin": settings.RUNHOLD_ORIGIN}

    def form_valid(self, form: Any) -> HttpResponse:
        if not settings.RUNHOLD_PASSWORDS:
            form.add_error("email", "This Runhold has no passwords. Use single sign-on.")
            return self.form_invalid(form)
        if not settings.EMAIL_HOST:
            # A printed link would give the account to whoever reads the log.
            form.add_error(
                "email", "This Runhold sends no mail. Ask an administrator for a password."
            )
            return self.form_invalid(form)
        asked = keys.digest("reset", form.cleaned_data["email"].casefold())
        cache.add(asked, 0, RESET_WINDOW)
        if cache.incr(asked) > MOST_RESETS:
            form.add_error("email", "That was asked for three times. Try again in 15 minutes.")
            return self.form_invalid(form)
        try:
            # Tried for every address, so that a failure does not show which have accounts.
            with mail.get_connection():
                pass
            return super().form_valid(form)
        except OSError as error:
            logger.warning("A password reset could not be mailed: %s", error)
            cache.decr(asked)
            form.add_error("email", "The mail was not sent. Try again, or ask an administrator.")
            return self.form_invalid(form)
