"""The register: every run that a person may see. Nothing in it can be edited."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from checkpoints.admin import bulk, export, listing, record, reschedule, review, values
from checkpoints.admin.listing import AgeFilter, AgentFilter, CappedPaginator, DoubtFilter
from checkpoints.admin.pages import ReadOnly, route, time_column
from checkpoints.common.text import cut
from checkpoints.models import Rule, Run, Status
from checkpoints.rules import policy
from checkpoints.selectors import search, visibility
from checkpoints.selectors.queue import IN_DOUBT

IN_THE_FORM = ["status__exact", "agent", "from", "until", "label"]
TYPED_FILTERS = [listing.FromFilter, listing.UntilFilter, listing.LabelFilter]


@admin.register(Run)
class RunAdmin(ReadOnly, admin.ModelAdmin[Run]):
    list_display = ["run", "standing", "agent", "reason", "started", "saved"]
    list_display_links = None
    list_filter = ["status", DoubtFilter, AgentFilter, "reason", AgeFilter, *TYPED_FILTERS]
    change_list_template = "admin/register/list.html"
    paginator = CappedPaginator
    actions = ["reject"]
    search_fields = ["key"]
    search_help_text = "A key, an id, a payment's reference, a name, or any words that a run holds."
    list_per_page = 50
    list_select_related = ()
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    started = time_column("started_at", "Started")
    saved = time_column("saved_at", "Last saved")

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def has_view_permission(self, request: HttpRequest, obj: Run | None = None) -> bool:
        return request.user.is_active

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        runs = visibility.runs_seen_by(visibility.person_of(request)).annotate(in_doubt=IN_DOUBT)
        # With a join, SQLite sorts every run to find the newest.
        return runs.select_related(None).prefetch_related("agent")

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django would take any lookup on any column from the URL.
        ours = lookup in (
            "status__exact",
            "reason__exact",
            "reason__isnull",
            "doubt",
            "agent",
            "days",
            *(typed.parameter_name for typed in TYPED_FILTERS),
        )
        return ours and value.isprintable()

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        # A form sends its blank fields too, and Django would look for blank values.
        filled = [(name, v) for name, given in request.GET.lists() for v in given if v]
        if request.method == "GET" and "" in (request.GET.get(name) for name in IN_THE_FORM):
            return redirect(f"{request.path}?{urlencode(filled)}")
        agents = visibility.agents_seen_by(visibility.person_of(request))
        return super().changelist_view(request, {"statuses": Status.choices, "agents": agents})

    def response_action(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().response_action(*args, **kwargs)
        except ValidationError:
            raise BadRequest("A selected id is not a run's.") from None

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Run], search_term: str
    ) -> tuple[QuerySet[Run], bool]:
        return search.matching(queryset, search_term), False

    def get_urls(self) -> list[URLPattern]:
        # Of Django's own pages only the list is kept: there is no form to add, edit or delete.
        pages: list[tuple[str, Any, str]] = [
            ("", self.changelist_view, "changelist"),
            ("export/", self.export, "export"),
            ("reject/", bulk.reject, "reject"),
            ("<uuid:object_id>/change/", _to_review, "change"),
            ("<uuid:run_id>/review/", review.review, "review"),
            ("<uuid:run_id>/widen/", review.widen, "widen"),
            ("export.xlsx", self.export, "export_xlsx"),
            ("<uuid:run_id>/snooze/", review.snooze, "snooze"),
            ("<uuid:run_id>/not-before/", reschedule.reschedule, "reschedule"),
            ("<uuid:run_id>/history/", record.history, "history"),
            ("<uuid:run_id>/effects/", record.effects, "effects"),
            ("<uuid:run_id>/decisions/<int:number>/", record.decision, "decision"),
            (
                "<uuid:run_id>/decisions/<int:number>/<int:effect_id>/<slug:field>/",
                record.value_as_seen,
                "value_as_seen",
            ),
            ("<uuid:run_id>/checkpoints/", record.checkpoints, "checkpoints"),
            ("<uuid:run_id>/checkpoints/<int:seq>/", record.checkpoint, "checkpoint"),
            ("<uuid:run_id>/<slug:holder>/<int:number>/<slug:field>/", record.value, "value"),
        ]
        return [route(pattern, view, f"checkpoints_run_{name}") for pattern, view, name in pages]

    def export(self, request: HttpRequest) -> HttpResponseBase:
        try:
            write = export.as_xlsx if request.path.endswith(".xlsx") else export.as_csv
            return write(self.get_changelist_instance(request).queryset)
        except IncorrectLookupParameters:
            raise BadRequest from None

    def has_decide_permission(self, request: HttpRequest) -> bool:
        person = visibility.person_of(request)
        by_a_rule = Rule.objects.filter(group__user=person)
        return person.is_superuser or policy.agents_naming(person).exists() or by_a_rule.exists()

    @admin.action(description="Reject", permissions=["decide"])
    def reject(self, request: HttpRequest, queryset: QuerySet[Run]) -> HttpResponse:
        return bulk.confirm_rejection(request, queryset)

    @admin.display(description="Run")
    def run(self, run: Run) -> str:
        return format_html(
            '<a href="{}">{}</a><span class="goal">{}</span>',
            reverse("admin:checkpoints_run_review", args=[run.id]),
            values.visible(cut(str(run), 60, "…")),
            values.visible(" · ".join([cut(run.goal, 120, "…"), *run.labels[:5]])),
        )

    @admin.display(description="Status")
    def standing(self, run: Any) -> str:
        doubt = (
            format_html(' <span class="pill doubt">{}</span>', "In doubt") if run.in_doubt else ""
        )
        status = run.get_status_display()
        return format_html('<span class="pill {}">{}</span>{}', run.status, status, doubt)


def _to_review(request: HttpRequest, object_id: object) -> HttpResponse:
    return redirect("admin:checkpoints_run_review", object_id)
