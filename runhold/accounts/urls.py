from django.contrib import admin
from django.contrib.auth import views
from django.urls import path

from runhold.accounts import about_you, recovery_link, single_sign_on
from runhold.accounts.passwords import AskForReset, ChoosePassword
from runhold.accounts.two_step import two_step

urlpatterns = [
    path("about-you/", admin.site.admin_view(about_you.save), name="about_you"),
    path("sso/", single_sign_on.start, name="single_sign_on"),
    path("sso/callback/", single_sign_on.callback, name="single_sign_on_callback"),
    path("recover/<int:person_id>/<token>/", recovery_link.sign_in, name="recovery_link"),
    path("two-step/", two_step, name="two_step"),
    path("password-reset/", AskForReset.as_view(), name="admin_password_reset"),
    path("password-reset/sent/", views.PasswordResetDoneView.as_view(), name="password_reset_done"),
    path("reset/<uidb64>/<token>/", ChoosePassword.as_view(), name="password_reset_confirm"),
    path("reset/done/", views.PasswordResetCompleteView.as_view(), name="password_reset_complete"),
]
