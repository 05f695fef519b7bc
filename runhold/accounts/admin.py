from typing import Any

from axes.utils import reset as unlock
from django.contrib import admin, messages
from django.contrib.auth import admin as stock
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest
from django_otp.plugins.otp_totp.models import TOTPDevice

from checkpoints.admin.pages import time_column

# The stock page for authenticators would show an administrator everyone's secret.
admin.site.unregister([User, Group, TOTPDevice])

DETAILS = ["first_name", "last_name", "email"]


@admin.register(User)
class PersonAdmin(stock.UserAdmin[User]):
    list_display = ["username", *DETAILS, "is_active", "is_superuser"]
    list_filter = ["is_active", "is_superuser", "groups"]
    filter_horizontal = ()
    readonly_fields = ["signed_in"]
    signed_in = time_column("last_login", "Last signed in")
    fieldsets = [
        (None, {"fields": ["username", "password", *DETAILS, "signed_in"]}),
        ("Rights", {"fields": ["is_active", "is_superuser", "groups"]}),
    ]
    add_fieldsets = [(None, {"fields": ["username", *DETAILS, "password1", "password2", "groups"]})]
    actions = ["unlock_sign_in", "remove_authenticator"]

    def get_form(
        self, request: HttpRequest, obj: User | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        widgets = {"groups": CheckboxSelectMultiple}
        help_texts = {"is_superuser": "Manages Runhold. This gives no right to approve."}
        return super().get_form(
            request,
            obj,
            change=change,
            **kwargs,
            widgets=widgets,
            labels={"is_superuser": "Administrator"},
            help_texts=help_texts,
        )

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        # The admin is all of Runhold, so every person is staff.
        obj.is_staff = True
        super().save_model(request, obj, form, change)

    @admin.action(description="Unlock sign-in", permissions=["change"])
    def unlock_sign_in(self, request: HttpRequest, people: QuerySet[User]) -> None:
        for person in people:
            unlock(username=person.username)
        messages.success(request, "They can try to sign in again.")

    @admin.action(description="Remove a lost authenticator", permissions=["change"])
    def remove_authenticator(self, request: HttpRequest, people: QuerySet[User]) -> None:
        removed, _ = TOTPDevice.objects.filter(user__in=people).delete()
        messages.success(request, f"Authenticators removed: {removed}.")


@admin.register(Group)
class GroupAdmin(admin.ModelAdmin[Group]):
    fields = ["name", "members"]
    list_display = ["name", "members"]
    readonly_fields = ["members"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.order_by("name").prefetch_related("user_set")

    def members(self, group: Group) -> str:
        names = sorted(person.username for person in group.user_set.all()) if group.pk else []
        return ", ".join(names) or "None. Add them on each person's page."
