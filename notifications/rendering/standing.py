"""How a stop stands when its message is sent, which may be days after it happened."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from checkpoints.models import Event, EventType

# What each event makes of the stop before it. A lapse leaves it waiting again.
ENDINGS: dict[str, str] = {
    EventType.APPROVED: "approved",
    EventType.REJECTED: "rejected",
    EventType.RESUMED: "resumed",
    EventType.COMPLETED: "completed",
    EventType.LAPSED: "",
}


@dataclass(frozen=True)
class Standing:
    # Blank while the stop waits for a person.
    ending: str = ""
    sentence: str = ""


WAITING = Standing()


def of_events(events: Sequence[Event]) -> dict[int, Standing]:
    """For each event, what has happened since, up to the run's next stop."""
    runs = {event.run_id for event in events}
    marks = Event.objects.filter(run__in=runs, type__in=[EventType.STOPPED, *ENDINGS])
    by_run = defaultdict(list)
    for mark in marks.order_by("seq"):
        by_run[mark.run_id].append(mark)
    return {event.pk: _since(event, by_run[event.run_id]) for event in events}


def _since(event: Event, marks: list[Event]) -> Standing:
    ending, decided_by = "", ""
    for mark in marks:
        if mark.seq <= event.seq:
            continue
        if mark.type == EventType.STOPPED:
            break
        ending = ENDINGS[mark.type]
        if mark.type not in (EventType.RESUMED, EventType.COMPLETED):
            decided_by = mark.details.get("why", "")
    moved = f" It has {ending}." if ending in ("resumed", "completed") else ""
    return Standing(ending, (decided_by + moved).strip())
