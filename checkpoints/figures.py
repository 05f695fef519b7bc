"""The numbers beside the queue. Each is bounded, so a million closed runs cost nothing more."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User

from checkpoints import access, clock
from checkpoints.models import Event, Reason, Status

MOST_COUNTED = 5000
CHART_DAYS = 14


@dataclass(frozen=True)
class Figure:
    value: str
    label: str
    count: int
    # Of the largest figure beside it.
    percent: int = 0

    @property
    def shown(self) -> str:
        return f"{self.count:,}{'+' * (self.count >= MOST_COUNTED)}"


def by_status(person: User) -> list[Figure]:
    runs = access.runs_seen_by(person).order_by().values("status")
    return [
        Figure(status, status.label, runs.filter(status=status)[:MOST_COUNTED].count())
        for status in Status
    ]


def stops_by_reason(person: User) -> list[Figure]:
    since = clock.now() - timedelta(days=CHART_DAYS)
    stops = Event.objects.filter(stop_reason__isnull=False, at__gte=since)
    if not access.sees_everything(person):
        stops = stops.filter(stop_agent_id__in=access.ids(access.agents_seen_by(person)))
    latest = stops.order_by("-at").values_list("stop_reason", flat=True)[:MOST_COUNTED]
    counts = Counter(map(str, latest)).most_common()
    return [
        Figure(reason, Reason(reason).label, count, max(100 * count // counts[0][1], 2))
        for reason, count in counts
    ]
