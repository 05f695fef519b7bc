"""Django's admin site, arranged around the queue."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import admin, auth, messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, reverse
from django.views.decorators.csrf import csrf_protect

from checkpoints.common import kept_forms, presses
from checkpoints.models import Agent, Run
from checkpoints.selectors import search, stats, visibility
from checkpoints.selectors.queue import waiting_for
from notifications.models import Channel
from runhold import banners, errors
from runhold.accounts import about_you, sessions, two_step

# Label, URL name, and the permission that the tab needs.
TABS = [
    ("Waiting", "admin:index", None),
    ("Runs", "admin:checkpoints_run_changelist", None),
    ("Agents", "admin:checkpoints_agent_changelist", None),
    ("Channels", "admin:notifications_channel_changelist", "notifications.view_channel"),
    ("Deliveries", "admin:notifications_delivery_changelist", "notifications.view_delivery"),
    ("People", "admin:auth_user_changelist", "auth.view_user"),
    ("Groups", "admin:auth_group_changelist", "auth.view_group"),
    ("Changes", "admin:checkpoints_event_changelist", visibility.AUDIT),
]
QUEUE_PAGE = 25


class Desk(admin.AdminSite):
    site_header = site_title = "Runhold"
    site_url = None
    enable_nav_sidebar = False
    login_template = "admin/accounts/login.html"
    # These pages have the notifier's own parts in them.
    review_template = "alerts/review"
    connect_template = "alerts/connect"

    def get_urls(self) -> list[URLPattern | URLResolver]:
        # There is no public site to view anything on.
        return [url for url in super().get_urls() if getattr(url, "name", "") != "view_on_site"]

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def after_two_steps(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if two_step.is_owed(request) and request.path != reverse("admin:logout"):
                return two_step.ask(request)
            return view(request, *args, **kwargs)

        guarded = super().admin_view(after_two_steps, cacheable)

        @wraps(guarded)
        def unless_signed_out(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            is_out = not self.has_permission(request) or two_step.is_owed(request)
            if is_out and request.method == "POST" and request.path != reverse("admin:logout"):
                return _sign_in_again(request, "Your sign-in had ended, so that was not done.")
            is_approval = _is_review(request) and request.POST.get("decision") == "approve"
            if is_approval and sessions.is_too_old_to_approve(request):
                return csrf_protect(_prove_it_again)(request)
            return guarded(request, *args, **kwargs)

        return unless_signed_out

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context = super().each_context(request)
        context["has_single_sign_on"] = bool(settings.RUNHOLD_OIDC_ISSUER)
        context["has_passwords"] = settings.RUNHOLD_PASSWORDS
        if context["has_permission"] and not two_step.is_owed(request):
            context["tabs"] = _tabs(request)
            context["tab"] = next((label for label, _, here in context["tabs"] if here), "")
            context["banners"] = banners.for_person(visibility.person_of(request))
        return context

    def index(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> TemplateResponse:
        person = visibility.person_of(request)
        waiting = search.labelled(waiting_for(person), request.GET.getlist("label"))
        context = {
            "title": "Waiting for you",
            "decision_times": stats.decision_times(visibility.agents_seen_by(person)),
            "listing": Paginator(waiting, QUEUE_PAGE).get_page(request.GET.get("page")),
            "counts": stats.by_status(person),
            "stops": stats.stops_by_reason(person),
            "stats": stats,
            "about_you": about_you.form_if_owed(person),
            "first_steps": _first_steps(person),
        }
        return TemplateResponse(request, "admin/queue.html", self.each_context(request) | context)


def _is_review(request: HttpRequest) -> bool:
    match = request.resolver_match
    return match is not None and match.url_name == "checkpoints_run_review"


def _prove_it_again(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return _sign_in_again(request, "Approving needs a recent sign-in, so that was not done yet.")


def _sign_in_again(request: HttpRequest, why: str) -> HttpResponse:
    """Say why the form was not taken, and lead back to its page."""
    messages.warning(request, f"{why} Sign in to go on.")
    back = urlsplit(errors.way_back(request) or request.path).path
    if _is_review(request):
        kept_forms.keep(request)
        back = request.path
    door = "two_step" if request.user.is_authenticated else "admin:login"
    return redirect(reverse(door, query={"next": back}))


def _tabs(request: HttpRequest) -> list[tuple[str, str, bool]]:
    urls = {
        label: reverse(name)
        for label, name, permission in TABS
        if permission is None or request.user.has_perm(permission)
    }
    home = reverse("admin:index")
    return [
        (label, url, request.path == url or (url != home and request.path.startswith(url)))
        for label, url in urls.items()
    ]


def _first_steps(person: User) -> dict[str, object] | None:
    """How far a new installation is from its first alert."""
    if not person.is_superuser or Run.objects.exists():
        return None
    channels = Channel.objects.exclude(origin=Channel.Origin.BUILT_IN)
    return {
        "agent": Agent.objects.first(),
        "has_channel": channels.exists(),
        "press": presses.new(),
    }
