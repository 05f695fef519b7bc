"""The installation's own history, for auditors."""

import json

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from checkpoints.admin import values
from checkpoints.admin.pages import ReadOnly, time_column
from checkpoints.common.text import cut, storable
from checkpoints.models import Agent, Event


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

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Event], search_term: str
    ) -> tuple[QuerySet[Event], bool]:
        for word in storable(search_term).split()[:10]:
            found = Q(actor__icontains=word) | Q(type__icontains=word)
            # Events are stored as JSON, which escapes each accented letter by its own case.
            for spelling in {word, word.lower(), word.title()}:
                found |= Q(data__icontains=json.dumps(spelling)[1:-1])
            queryset = queryset.filter(found)
        return queryset, False

    def what(self, event: Event) -> str:
        return values.visible(cut(sentence(event), 400))


def of_agent(agent: Agent) -> list[Event]:
    """Newest first. These outlive the accounts of those who made them."""
    kinds = (
        Q(type__startswith="agent.") | Q(type__startswith="rule.") | Q(type__startswith="token.")
    )
    own: set[tuple[str, int | None]] = {("agent", agent.pk)}
    found = []
    for event in Event.objects.filter(kinds, run=None).order_by("seq").iterator():
        details = event.details
        subject = (event.type.partition(".")[0], details.get("id"))
        if details.get("changes", {}).get("agent", {}).get("now") == agent.pk:
            own.add(subject)
        # Release 0.1.0 recorded a change of approvers under the agent's name alone.
        if subject in own or (subject[1] is None and details["name"] == agent.name):
            found.append(event)
    return found[::-1]


def sentence(event: Event) -> str:
    changes = event.details.get("changes", {}) | event.details.get("names", {})
    if "owner" in changes and "names" not in event.details:
        # Release 0.1.0 recorded only the ids.
        people = User.objects.in_bulk(filter(None, changes["owner"].values()))
        changes["owner"] = {k: pk and str(people.get(pk, pk)) for k, pk in changes["owner"].items()}
    told = "; ".join(f"{field} {_told(change)}" for field, change in changes.items())
    return ": ".join(filter(None, [event.details.get("name"), told]))


def _told(change: str | dict[str, object]) -> str:
    if isinstance(change, str):
        return change
    parts = ((word, value) for word, value in change.items() if value is not None)
    return ", ".join(
        f"{word} {', '.join(value) if isinstance(value, list) else repr(value)}"
        for word, value in parts
    )
