"""What the admin pages of every app share."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from checkpoints.common.text import local_time


class ReadOnly:
    """For history, which nobody may add to, edit or delete: not even a superuser."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def route(pattern: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
    """A URL behind the admin's sign-in and CSRF check."""
    return path(pattern, admin.site.admin_view(view), name=name)


def page(request: HttpRequest, template: str, status: int = 200, **context: object) -> HttpResponse:
    context = admin.site.each_context(request) | context
    return TemplateResponse(request, f"admin/{template}.html", context, status=status)


def time_column(field: str, label: str) -> Callable[[Any, Any], str | None]:
    """A column or a read-only field for a time, which always shows its zone."""

    @admin.display(description=label, ordering=field)
    def column(model_admin: Any, row: Any) -> str | None:
        moment = getattr(row, field)
        return local_time(moment) if moment else None

    return column
