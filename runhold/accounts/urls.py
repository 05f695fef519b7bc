from typing import Any

from axes.utils import reset as unlock
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import views
from django.core.cache import cache
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import path

from checkpoints.common import keys
from runhold.accounts import about_you
from runhold.accounts.two_step import two_step

# Counted in each web process, so that the form cannot be used to flood an inbox.
MOST_RESETS, RESET_WINDOW = 3, 15 * 60


class ChoosePassword(views.PasswordResetConfirmView):
    def form_valid(self, form: Any) -> HttpResponse:
        # Whoever reads the person's mail is no longer guessing.
        unlock(username=form.user.username)
        return super().form_valid(form)


class AskForReset(views.PasswordResetView):
    email_template_name = "messages/password_reset.txt"
    subject_template_name = "messages/password_reset_subject.txt"
    # The link is built from the base URL, and never from the request's Host header.
    extra_email_context = {"origin": settings.RUNHOLD_ORIGIN}

    def form_valid(self, form: Any) -> HttpResponse:
        if not settings.EMAIL_HOST:
            # A printed link would give the account to whoever reads the log.
            form.add_error(
                "email", "This Runhold sends no mail. Ask an administrator for a password."
            )
            return self.form_invalid(form)
        asked = keys.digest("reset", form.cleaned_data["email"].casefold())
        cache.add(asked, 0, RESET_WINDOW)
        if cache.incr(asked) > MOST_RESETS:
            return HttpResponseRedirect(self.get_success_url())
        return super().form_valid(form)


urlpatterns = [
    path("about-you/", admin.site.admin_view(about_you.save), name="about_you"),
    path("two-step/", two_step, name="two_step"),
    path("password-reset/", AskForReset.as_view(), name="admin_password_reset"),
    path("password-reset/sent/", views.PasswordResetDoneView.as_view(), name="password_reset_done"),
    path("reset/<uidb64>/<token>/", ChoosePassword.as_view(), name="password_reset_confirm"),
    path("reset/done/", views.PasswordResetCompleteView.as_view(), name="password_reset_complete"),
]
