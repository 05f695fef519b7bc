"""Agents and their policies."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from checkpoints.admin import audit, connect, trial
from checkpoints.admin.pages import page, route
from checkpoints.common import presses
from checkpoints.credentials import tokens
from checkpoints.models import Agent, Rule
from checkpoints.rules import policy
from checkpoints.selectors import visibility


class AgentForm(forms.ModelForm[Agent]):
    class Meta:
        widgets = {
            "approvers": forms.CheckboxSelectMultiple,
            "approver_groups": forms.CheckboxSelectMultiple,
            "gated_effects": forms.Textarea({"rows": 3}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            if name in ("owner", "approvers"):
                field.label_from_instance = policy.label  # type: ignore[attr-defined]
            if name in ("approvers", "approver_groups"):
                # Django would add its advice for multiple selects, and these are tick boxes.
                field.help_text = ""

    def clean(self) -> dict[str, Any] | None:
        given = self.cleaned_data
        if not self.errors and "quorum" in given:
            owner = given["owner"].pk if "owner" in given else self.instance.owner_id
            named, groups = ([row.pk for row in given[f]] for f in ("approvers", "approver_groups"))
            people = policy.people_among(named, groups, owner)
            policy.Policy(people, given["quorum"]).require_reachable()
        return super().clean()


class RuleForm(forms.ModelForm[Rule]):
    def clean(self) -> dict[str, Any] | None:
        group, quorum = self.cleaned_data.get("group"), self.cleaned_data.get("quorum")
        if group and quorum and len(able := policy.people_among([], [group.pk], None)) < quorum:
            self.add_error("quorum", f"{group} has {len(able)} who can sign in. Add people first.")
        return super().clean()


class RuleInline(admin.StackedInline[Rule, Agent]):
    """A rule names people, so an owner who could write one could name themselves."""

    model = Rule
    form = RuleForm
    fields = ["effect", ("argument", "above"), ("group", "quorum")]
    extra = 1
    verbose_name_plural = "Rules, such as: refunds above 1,000 need two people from Finance"

    def has_view_permission(self, request: HttpRequest, obj: Agent | None = None) -> bool:
        return request.user.is_active

    def has_add_permission(self, request: HttpRequest, obj: Agent | None = None) -> bool:
        return visibility.person_of(request).is_superuser

    has_change_permission = has_delete_permission = has_add_permission


@admin.register(Agent)
class AgentAdmin(admin.ModelAdmin[Agent]):
    form = AgentForm
    change_form_template = "admin/agents/form.html"
    list_display = ["name", "owner", "quorum", "links"]
    list_select_related = ["owner"]
    search_fields = ["name"]
    actions = None
    fieldsets = [
        (None, {"fields": ["name", "owner"]}),
        ("Who may resume", {"fields": ["approvers", "approver_groups", "quorum", "gated_effects"]}),
        ("Timeouts", {"fields": ["idle_timeout", "progress_timeout", "approval_ttl"]}),
        ("Reminders", {"fields": ["remind_after", "escalate_after", "escalate_group"]}),
    ]

    def get_inlines(self, request: HttpRequest, obj: Agent | None) -> list[Any]:
        # A script that was written for release 0.1.0 posts this form with no word of rules.
        if request.method == "POST" and "rules-TOTAL_FORMS" not in request.POST:
            return []
        return [RuleInline]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Agent]:
        return visibility.agents_seen_by(visibility.person_of(request))

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def has_view_permission(self, request: HttpRequest, obj: Agent | None = None) -> bool:
        return request.user.is_active

    def has_change_permission(self, request: HttpRequest, obj: Agent | None = None) -> bool:
        return obj is not None and visibility.manages(visibility.person_of(request), obj)

    def has_delete_permission(self, request: HttpRequest, obj: Agent | None = None) -> bool:
        return visibility.person_of(request).is_superuser and not (
            obj and (obj.runs.exists() or obj.tombstones.exists())
        )

    def get_readonly_fields(self, request: HttpRequest, obj: Agent | None = None) -> list[str]:
        # An owner who could edit the policy could name themselves, and then approve.
        locked = obj is not None and not visibility.person_of(request).is_superuser
        return ["owner", "approvers", "approver_groups", "quorum"] if locked else []

    def save_model(self, request: HttpRequest, obj: Agent, form: Any, change: bool) -> None:
        if "approvers" in form.fields:
            # An administrator has seen the policy as it now stands.
            obj.lost_an_approver = False
        super().save_model(request, obj, form, change)

    def get_urls(self) -> list[URLPattern]:
        return [
            route("<int:agent_id>/connect/", connect.connect, "checkpoints_agent_connect"),
            route("<int:agent_id>/trial/", trial.start, "checkpoints_agent_trial"),
            route("<int:agent_id>/trial/<uuid:run_id>/", trial.finish, "checkpoints_trial_finish"),
            *super().get_urls(),
        ]

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        # Saving leads to the new tokens, whichever button is pressed.
        buttons = {"show_save_and_continue": False, "show_save_and_add_another": False}
        context = {**buttons, "press": presses.new(), **(extra_context or {})}
        if request.method != "POST":
            return super().add_view(request, form_url, context)
        with presses.one_at_a_time(request):
            return connect.repeated(request) or super().add_view(request, form_url, context)

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """From the sealed chain. Django's own log loses a person's edits with their account."""
        if (agent := self.get_object(request, object_id)) is None:
            raise Http404
        changes = [(event, audit.sentence(event)) for event in audit.of_agent(agent)]
        return page(request, "agents/history", title=f"History of {agent}", changes=changes)

    def response_add(
        self, request: HttpRequest, obj: Agent, post_url_continue: str | None = None
    ) -> HttpResponse:
        new = connect.secrets_of(request)
        for kind, secret in new.items():
            tokens.issue(obj, kind, secret)
        return connect.show(request, obj, new)

    @admin.display(description="Set-up")
    def links(self, agent: Agent) -> str:
        url = reverse("admin:checkpoints_agent_connect", args=[agent.pk])
        return format_html('<a href="{}">Connect</a>', url)
