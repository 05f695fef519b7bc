from typing import Any

from axes.models import AccessAttempt
from axes.utils import reset as unlock
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import admin as stock
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, QuerySet, Sum
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html
from django_otp.plugins.otp_totp.models import TOTPDevice

from checkpoints.admin.pages import time_column
from checkpoints.common.text import listed
from checkpoints.rules import policy
from checkpoints.selectors import stranded
from runhold.accounts import two_step
from runhold.models import GroupMapping

# The stock page for authenticators would show an administrator everyone's secret.
admin.site.unregister([User, Group, TOTPDevice])

DETAILS = ["first_name", "last_name", "email"]


class PersonForm(UserChangeForm[User]):
    def clean(self) -> dict[str, Any] | None:
        stays = self.cleaned_data.get("is_active") and self.cleaned_data.get("is_superuser")
        if not stays and _is_the_only_administrator(self.instance):
            raise ValidationError("This is the only administrator. Make another one first.")
        return super().clean()


def _is_the_only_administrator(person: User) -> bool:
    return list(policy.administrators().values_list("pk", flat=True)[:2]) == [person.pk]


@admin.register(User)
class PersonAdmin(stock.UserAdmin[User]):
    form = PersonForm
    change_list_template = "admin/accounts/people.html"
    list_display = ["username", *DETAILS, "is_active", "is_superuser", "has_two_step", "is_locked"]
    list_filter = ["is_active", "is_superuser", "groups"]
    filter_horizontal = ()
    readonly_fields = ["signed_in", "needed"]
    signed_in = time_column("last_login", "Last signed in")
    fieldsets = [
        (None, {"fields": ["username", "password", *DETAILS, "signed_in"]}),
        ("Rights", {"fields": ["needed", "is_active", "is_superuser", "groups"]}),
    ]
    add_fieldsets = [(None, {"fields": ["username", *DETAILS, "password1", "password2", "groups"]})]
    actions = ["unlock_sign_in", "remove_authenticator"]

    def get_form(
        self, request: HttpRequest, obj: User | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        widgets = {"groups": CheckboxSelectMultiple}
        help_texts = {"is_superuser": "Manages Runhold. This gives no right to approve."}
        form = super().get_form(
            request,
            obj,
            change=change,
            **kwargs,
            widgets=widgets,
            labels={"is_superuser": "Administrator"},
            help_texts=help_texts,
        )
        for name in {"first_name", "email"} & set(form.base_fields):
            # Someone who was added without them can still be deactivated.
            form.base_fields[name].required = obj is None or bool(getattr(obj, name))
        return form

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        devices = TOTPDevice.objects.filter(user=OuterRef("pk"), confirmed=True)
        failures = AccessAttempt.objects.filter(
            username=OuterRef("username"),
            attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
        )
        counted = failures.order_by().values("username").annotate(all=Sum("failures_since_start"))
        locked = counted.filter(all__gte=settings.AXES_FAILURE_LIMIT)
        return (
            super().get_queryset(request).annotate(two_step=Exists(devices), locked=Exists(locked))
        )

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Nobody deletes themselves, so one administrator always remains."""
        return super().has_delete_permission(request, obj) and obj != request.user

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        _warn_of_leaving(request, list(objs))
        return super().get_deleted_objects(objs, request)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context["title"] = context["title"].replace("user", "person")
        return super().render_change_form(request, context, *args, **kwargs)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> Any:
        response = super().user_change_password(request, id, form_url)
        if request.method == "POST" and response.status_code == 302:
            unlock(username=User.objects.get(pk=id).username)
        return response

    @admin.display(description="Two-step", boolean=True)
    def has_two_step(self, person: Any) -> bool:
        return bool(person.two_step)

    @admin.display(description="Sign-in")
    def is_locked(self, person: Any) -> str:
        return "Locked out" if person.locked else "Open"

    @admin.display(description="If they leave")
    def needed(self, person: User) -> str:
        if not (names := stranded.without([person])):
            return "Every agent and waiting run still has enough approvers."
        warning = f"Nobody could approve: {listed(names)}. Name others first."
        return format_html('<p class="notice warn">{}</p>', warning)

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
        removed = sum(two_step.remove(person) for person in people)
        advice = "They are signed out everywhere. If the phone knew a password, change that too."
        messages.success(request, f"Authenticators removed: {removed}. {advice}")


def _warn_of_leaving(request: HttpRequest, people: list[User]) -> None:
    if "post" not in request.POST and (names := stranded.without(people)):
        messages.warning(request, f"Afterwards, there may be nobody to approve: {listed(names)}.")


class MappingInline(admin.TabularInline[GroupMapping, Group]):
    model = GroupMapping
    extra = 1
    verbose_name_plural = "Single sign-on: whoever is in one of these is a member"


@admin.register(Group)
class GroupAdmin(admin.ModelAdmin[Group]):
    fields = ["name", "members"]
    list_display = ["name", "members"]
    readonly_fields = ["members"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.order_by("name").prefetch_related("user_set")

    def get_inlines(self, request: HttpRequest, obj: Group | None) -> list[Any]:
        return [MappingInline] if settings.RUNHOLD_OIDC_ISSUER else []

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        if objs[0].approved_agents.exists():
            _warn_of_leaving(request, list(objs[0].user_set.all()))
        return super().get_deleted_objects(objs, request)

    def members(self, group: Group) -> str:
        names = sorted(person.username for person in group.user_set.all()) if group.pk else []
        return ", ".join(names) or "None. Add them on each person's page."
