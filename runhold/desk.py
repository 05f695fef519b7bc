"""Django's admin site, arranged around the queue."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, URLResolver, reverse

from checkpoints import access
from runhold import banners

# Label, URL name, and the permission that the tab needs.
TABS = [
    ("Waiting", "admin:index", None),
    ("Runs", "admin:checkpoints_run_changelist", None),
    ("Agents", "admin:checkpoints_agent_changelist", None),
    ("Channels", "admin:notifications_channel_changelist", "notifications.view_channel"),
    ("Deliveries", "admin:notifications_delivery_changelist", "notifications.view_delivery"),
]


class Desk(admin.AdminSite):
    site_header = site_title = "Runhold"
    site_url = None
    enable_nav_sidebar = False

    def get_urls(self) -> list[URLPattern | URLResolver]:
        # There is no public site to view anything on.
        return [url for url in super().get_urls() if getattr(url, "name", "") != "view_on_site"]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context = super().each_context(request)
        if context["has_permission"]:
            context["tabs"] = _tabs(request)
            context["banners"] = banners.for_person(access.person_of(request))
        return context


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
