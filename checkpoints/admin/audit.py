"""The installation's own history, for auditors."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from checkpoints.admin import values
from checkpoints.admin.pages import ReadOnly, time_column
from checkpoints.common.text import cut
from checkpoints.models import Event


@admin.register(Event)
class EventAdmin(ReadOnly, admin.ModelAdmin[Event]):
    list_display = ["seq", "when", "actor", "type", "what"]
    fields = ["seq", "when", "actor", "type", "data", "mac"]
    search_fields = ["actor", "type", "data"]
    search_help_text = (
        "Changes to agents, accounts and channels. Each run's page has its own history."
    )
    ordering = ["-seq"]
    list_per_page = 50
    when = time_column("at", "When")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return super().get_queryset(request).filter(run=None)

    def what(self, event: Event) -> str:
        changes = event.details.get("changes", {})
        told = "; ".join(f"{field} {_told(change)}" for field, change in changes.items())
        return values.visible(cut(": ".join(filter(None, [event.details.get("name"), told])), 400))


def _told(change: str | dict[str, object]) -> str:
    if isinstance(change, str):
        return change
    parts = ((word, value) for word, value in change.items() if value is not None)
    return ", ".join(
        f"{word} {', '.join(value) if isinstance(value, list) else repr(value)}"
        for word, value in parts
    )
