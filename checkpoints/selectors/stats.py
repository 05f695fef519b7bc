"""The numbers beside the queue. Each is bounded, so a million closed runs cost nothing more."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User

from checkpoints.common import clock
from checkpoints.models import Event, Reason, Status
from checkpoints.selectors import visibility

MOST_COUNTED = 5000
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
