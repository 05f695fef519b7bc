from typing import Any

from axes.utils import reset as unlock
from django.conf import settings
from django.contrib.auth import views
from django.http import HttpResponse
from django.urls import path

from runhold.accounts.two_step import two_step


class ChoosePassword(views.PasswordResetConfirmView):
    def form_valid(self, form: Any) -> HttpResponse:
        # Whoever reads the person's mail is no longer guessing.
        unlock(username=form.user.username)
        return super().form_valid(form)


# The link is built from the base URL, and never from the request's Host header.
ask_for_reset = views.PasswordResetView.as_view(
    email_template_name="messages/password_reset.txt",
    subject_template_name="messages/password_reset_subject.txt",
    extra_email_context={"origin": settings.RUNHOLD_ORIGIN},
)

urlpatterns = [
    path("two-step/", two_step, name="two_step"),
    path("password-reset/", ask_for_reset, name="admin_password_reset"),
    path("password-reset/sent/", views.PasswordResetDoneView.as_view(), name="password_reset_done"),
    path("reset/<uidb64>/<token>/", ChoosePassword.as_view(), name="password_reset_confirm"),
    path("reset/done/", views.PasswordResetCompleteView.as_view(), name="password_reset_complete"),
]
