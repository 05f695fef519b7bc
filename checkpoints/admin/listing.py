"""The register's filters and its paging."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import cached_property

from checkpoints.common import clock
from checkpoints.common.errors import Refusal
from checkpoints.common.text import storable
from checkpoints.models import Agent, Effect, Run
from checkpoints.selectors import search, visibility
from checkpoints.selectors.stats import MOST_COUNTED


class CappedPaginator(Paginator[Run]):
    """Counting a million rows would cost more than all the rest of the page."""

    @cached_property
    def count(self) -> int:
        runs: Any = self.object_list
        return int(runs.order_by().values("pk")[:MOST_COUNTED].count())

    @property
    def is_capped(self) -> bool:
        return self.count >= MOST_COUNTED


class AgentFilter(admin.SimpleListFilter):
    """Django's own filter would list agents that this person may not see."""

    title = parameter_name = "agent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            (agent.name, agent.name)
            for agent in visibility.agents_seen_by(visibility.person_of(request))
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        if not (name := self.value()):
            return queryset
        return queryset.filter(agent__in=visibility.ids(Agent.objects.filter(name=storable(name))))


class DoubtFilter(admin.SimpleListFilter):
    title, parameter_name = "side effects", "doubt"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "In doubt")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        doubts = Effect.objects.filter(status=Effect.Status.IN_DOUBT).values("run")
        return queryset.filter(id__in=doubts) if self.value() else queryset


class AgeFilter(admin.SimpleListFilter):
    title, parameter_name = "start", "days"
    days = {"1": "The last day", "7": "The last week", "30": "The last 30 days"}

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(self.days.items())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        if (days := self.value()) not in self.days:
            return queryset
        return queryset.filter(started_at__gte=clock.now() - timedelta(days=int(days)))


class TypedFilter(admin.SimpleListFilter):
    """Its value is typed in the form above the list, so it has no links beside it."""

    template = "admin/register/no_links.html"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return []

    def has_output(self) -> bool:
        return True

    def midnight(self, days_later: int = 0) -> datetime:
        try:
            day = date.fromisoformat(str(self.value())) + timedelta(days=days_later)
            return timezone.make_aware(datetime.combine(day, time())).astimezone(UTC)
        except (ValueError, OverflowError):
            detail = f"Give `{self.parameter_name}` with the year first, as in 2027-04-03."
            raise Refusal("invalid", detail) from None


class FromFilter(TypedFilter):
    title = parameter_name = "from"

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        return queryset.filter(started_at__gte=self.midnight()) if self.value() else queryset


class UntilFilter(TypedFilter):
    title = parameter_name = "until"

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        return queryset.filter(started_at__lt=self.midnight(1)) if self.value() else queryset


class LabelFilter(TypedFilter):
    title = parameter_name = "label"

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        return search.labelled(queryset, request.GET.getlist("label"))
