"""The register's filters and its paging."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.functional import cached_property

from checkpoints.common import clock
from checkpoints.common.text import storable
from checkpoints.models import Agent, Effect, Run
from checkpoints.selectors import visibility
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
