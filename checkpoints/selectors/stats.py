"""The numbers beside the queue. Each is bounded, so a million closed runs cost nothing more."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from statistics import median

from django.contrib.auth.models import User
from django.db.models import OuterRef, QuerySet, Subquery

from checkpoints.common import clock
from checkpoints.common.text import duration
from checkpoints.models import Agent, Decision, Event, EventType, Reason, Status
from checkpoints.selectors import visibility

MOST_COUNTED = 5000
MOST_TIMED = 2000
CHART_DAYS = 14


@dataclass(frozen=True)
class Count:
    value: str
    label: str
    count: int
    # Of the largest count beside it.
    percent: int = 0

    @property
    def shown(self) -> str:
        if self.count >= MOST_COUNTED:
            return f"{self.count:,}+"
        return f"{self.count:,}"


def by_status(person: User) -> list[Count]:
    runs = visibility.runs_seen_by(person).order_by().values("status")
    return [
        Count(status, status.label, runs.filter(status=status)[:MOST_COUNTED].count())
        for status in Status
    ]


def stops_by_reason(person: User) -> list[Count]:
    since = clock.now() - timedelta(days=CHART_DAYS)
    stops = Event.objects.filter(stop_reason__isnull=False, at__gte=since)
    if not visibility.sees_everything(person):
        stops = stops.filter(stop_agent_id__in=visibility.ids(visibility.agents_seen_by(person)))
    latest = stops.order_by("-at").values_list("stop_reason", flat=True)[:MOST_COUNTED]
    counts = Counter(map(str, latest)).most_common()
    return [
        Count(reason, Reason(reason).label, count, max(100 * count // counts[0][1], 2))
        for reason, count in counts
    ]


@dataclass(frozen=True)
class DecisionTime:
    agent: str
    # Seconds from a run's stop, or a lapse, to a person's approval or rejection.
    median: float
    slowest: float

    @property
    def shown(self) -> str:
        return f"Median {duration(self.median)}, slowest {duration(self.slowest)}"


def decision_times(agents: QuerySet[Agent]) -> list[DecisionTime]:
    """Of the latest decisions in the chart's days."""
    newest = Decision.objects.order_by("-id").values_list("id", flat=True).first() or 0
    began_to_wait = Event.objects.filter(
        run=OuterRef("run"), type__in=[EventType.STOPPED, EventType.LAPSED], at__lte=OuterRef("at")
    ).order_by("-seq")
    decided = Decision.objects.filter(
        id__gt=newest - MOST_TIMED,
        kind__in=[Decision.Kind.APPROVE, Decision.Kind.REJECT],
        at__gte=clock.now() - timedelta(days=CHART_DAYS),
    ).annotate(since=Subquery(began_to_wait.values("at")[:1]))
    names, waits = dict(agents.values_list("pk", "name")), defaultdict(list)
    for agent, is_trial, since, at in decided.values_list(
        "run__agent", "run__is_trial", "since", "at"
    ):
        if agent in names and since and not is_trial:
            waits[names[agent]].append((at - since).total_seconds())
    return [DecisionTime(name, median(each), max(each)) for name, each in sorted(waits.items())]
