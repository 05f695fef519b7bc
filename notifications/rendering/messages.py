"""What a message says, before any transport gives it a shape."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from django.conf import settings
from django.utils import timezone

from checkpoints.common import clock
from checkpoints.common.text import counted, cut, duration, listed
from checkpoints.models import Event, EventType, Reason
from checkpoints.models.runs import review_url
from checkpoints.selectors.alert_facts import Facts, Sample
from notifications.models import NEEDS_A_PERSON
from notifications.rendering.masking import mask
from notifications.rendering.standing import WAITING, Standing

DIGEST_LINES = 10
ASKS_FOR_REVIEW = [EventType.STOPPED, EventType.REMINDER, EventType.ESCALATED, EventType.LAPSED]
HEADLINES: dict[str, str] = {
    EventType.STOPPED: "Run stopped",
    EventType.REMINDER: "Still waiting",
    EventType.ESCALATED: "Escalated, still waiting",
    EventType.APPROVED: "Approved",
    EventType.UNCLAIMED: "Approved, but not claimed",
    EventType.REJECTED: "Rejected",
    EventType.RESUMED: "Resumed",
    EventType.COMPLETED: "Completed",
    EventType.LAPSED: "Approval lapsed",
    EventType.CONFLICT: "Conflicting side effect",
}


@dataclass(frozen=True)
class Message:
    """Masked, bounded text. None of it is escaped: that is the transport's job."""

    type: str
    at: datetime
    title: str
    lines: list[tuple[str, str]]
    link: str
    link_label: str
    # For a message about one run: the flat fields that webhooks and custom wording get.
    data: dict[str, str] = field(default_factory=dict)


def queue_url() -> str:
    return f"{settings.RUNHOLD_BASE_URL}/admin/"


def about(event: Event, standing: Standing = WAITING) -> Message:
    """With a `standing`, an event that asked for a review says what has happened since."""
    facts = _facts(event)
    data = _flat(event, facts)
    since = standing if event.type in ASKS_FOR_REVIEW else WAITING
    waiting = event.type in NEEDS_A_PERSON and not since.ending
    title = f"{HEADLINES[event.type]}: {run_name(data)}"
    must_not_repeat = _joined(facts["must_not_repeat"], 300)
    if waiting and not must_not_repeat:
        must_not_repeat = "Nothing recorded"
    lines = [
        ("Since then", _line(mask(since.sentence), 400)),
        ("Goal", _line(data["goal"], 300)),
        ("Agent", _line(data["agent"])),
        ("What happened", _line(data["why"], 400)),
        ("Why it stopped", Reason(facts["reason"]).label if facts["reason"] else ""),
        ("In doubt", _joined(facts["in_doubt"], 300)),
        ("Must not repeat", must_not_repeat),
        ("Proposed", _joined(facts["proposed"], 300)),
        ("Asks", _joined(facts["questions"], 300) if "questions" in facts else ""),
        *_position(data),
        ("Checkpoint", _checkpoint_age(facts) if waiting else ""),
        ("Not before", _moment(facts["not_before"]) if facts["not_before"] else ""),
        ("Who may resume", _who_may_resume(facts) if waiting else ""),
        ("Rule", _line("; ".join(facts.get("rules", [])), 300) if waiting else ""),
        ("Detail", _line(data["detail"], 500)),
    ]
    return Message(
        type=event.type,
        at=event.at,
        title=f"{title} (since {since.ending})" if since.ending else title,
        lines=[(label, value) for label, value in lines if value],
        link=data["review_url"],
        link_label="Review the run" if waiting else "See the run",
        data=data,
    )


def digest(events: Sequence[Event], standings: Mapping[int, Standing] = {}) -> Message:
    """A burst as one message: the count, then the runs with effects in doubt first."""

    def ending(event: Event) -> str:
        asks = event.type in ASKS_FOR_REVIEW
        return standings.get(event.pk, WAITING).ending if asks else ""

    def headline(event: Event) -> str:
        return f"Stopped, since {ending(event)}" if ending(event) else HEADLINES[event.type]

    def doubts(event: Event) -> str:
        return "" if ending(event) else _joined(_facts(event)["in_doubt"], 100)

    latest = {event.run_id: event for event in sorted(events, key=lambda event: event.pk)}
    by_urgency = sorted(latest.values(), key=lambda e: (not doubts(e), bool(ending(e))))
    kinds = Counter(map(headline, by_urgency))

    lines = [("With effects in doubt", f"{sum(bool(doubts(e)) for e in by_urgency):,}")]
    if len(kinds) > 1:
        lines += [(kind, f"{count:,}") for kind, count in kinds.most_common()]
    lines += [_digest_line(e, headline(e), doubts(e)) for e in by_urgency[:DIGEST_LINES]]
    if len(by_urgency) > DIGEST_LINES:
        where = "" if any(map(ending, by_urgency)) else " in the queue"
        lines.append(("And", f"{len(by_urgency) - DIGEST_LINES:,} more{where}"))
    runs = counted(len(latest), "run")
    all_stops = set(kinds) == {HEADLINES[EventType.STOPPED]}
    title = f"{runs} stopped" if all_stops else f"{len(events):,} alerts about {runs}"
    return Message("digest", clock.estimate(), title, lines, queue_url(), "Open the queue")


def notice(title: str, lines: Sequence[Sequence[str]], at: datetime) -> Message:
    shown = [(label, _line(mask(value), 500)) for label, value in lines]
    return Message("notice", at, _line(mask(title)), shown, queue_url(), "Open the queue")


def example(type: str = EventType.STOPPED) -> Message:
    """A made-up run, for previews and tests. It links to the queue, as it has no review page."""

    def sample(*items: str) -> Sample:
        return Sample(items=list(items), total=len(items))

    facts = Facts(
        key="example-4711",
        agent="example",
        goal="This is a test from Runhold. No run has stopped.",
        status="stopped",
        reason=Reason.IDLE_TIMEOUT.value,
        detail="Nothing was heard for 15 minutes.",
        not_before=None,
        saved_at=clock.estimate().isoformat(),
        last_step="issue_credit",
        next_step="score_fraud",
        note_now="",
        note_next="",
        must_not_repeat=sample("provisional_credit"),
        in_doubt=sample("customer_email"),
        proposed=sample(),
        who_may_resume=sample("Example Approver (example)"),
        quorum=1,
    )
    event = Event(type=type, at=clock.estimate())
    event.details = {"facts": facts, "attempt": 1}
    return about(event)


def run_name(data: dict[str, str]) -> str:
    return _line(data["key"] or data["goal"], 100)


def _facts(event: Event) -> Facts:
    return cast(Facts, event.details["facts"])


def _flat(event: Event, facts: Facts) -> dict[str, str]:
    """Every field is always there, as text: some tools refuse a missing or nested one."""

    def text(value: str | None) -> str:
        # Masked before it is cut, or half a credential would show.
        return cut(mask(value), 4000) if value else ""

    return {
        "run_id": str(event.run_id or ""),
        "key": text(facts["key"]),
        "agent": text(facts["agent"]),
        "goal": text(facts["goal"]),
        "status": facts["status"],
        "attempt": str(event.details["attempt"]),
        "reason": facts["reason"] or "",
        "detail": text(facts["detail"]),
        "why": text(event.details.get("why")),
        "last_step": text(facts["last_step"]),
        "next_step": text(facts["next_step"]),
        "now": cut(text(facts["note_now"]), 1000),
        "next": cut(text(facts["note_next"]), 1000),
        "must_not_repeat": _joined(facts["must_not_repeat"], 2000),
        "in_doubt": _joined(facts["in_doubt"], 2000),
        "proposed": _joined(facts["proposed"], 2000),
        "who_may_resume": _joined(facts["who_may_resume"], 2000),
        "saved_at": facts["saved_at"] or "",
        "not_before": facts["not_before"] or "",
        "review_url": review_url(event.run_id) if event.run_id else queue_url(),
    }


def _position(data: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Where the run stands: by its steps or, where it has none, by its note."""
    if data["last_step"]:
        yield "Last finished step", _line(data["last_step"])
    else:
        yield "Now, by its note", _line(data["now"])
    if data["next_step"]:
        yield "Next step", _line(data["next_step"])
    else:
        yield "Next, by its note", _line(data["next"])


def _who_may_resume(facts: Facts) -> str:
    people = _joined(facts["who_may_resume"], 300) or "Nobody"
    if facts["quorum"] > 1:
        return f"{facts['quorum']} must agree, of {people}"
    return people


def _digest_line(event: Event, headline: str, doubts: str) -> tuple[str, str]:
    facts = _facts(event)
    name = _line(mask(facts["key"] or facts["goal"]), 80)
    if doubts:
        return "In doubt", f"{name} ({doubts})"
    return headline, f"{name} ({_line(mask(facts['agent']), 60)})"


def _line(text: str, limit: int = 200) -> str:
    """On one line, so that agent text cannot pose as a line of ours."""
    text = text[: limit * 8]
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return cut(" ".join(text.split()), limit, "…")


def _joined(sample: Sample, room: int) -> str:
    names: list[str] = []
    for item in sample["items"]:
        room -= len(item) + 2
        if room < 0 and names:
            break
        names.append(_line(mask(item)))
    return listed(names, len(names), sample["total"])


def _checkpoint_age(facts: Facts) -> str:
    if facts["saved_at"] is None:
        return "None: the run stopped before its first checkpoint"
    age = clock.estimate() - datetime.fromisoformat(facts["saved_at"])
    return f"{duration(age.total_seconds())} old, saved {_moment(facts['saved_at'])}"


def _moment(stored: str) -> str:
    return f"{timezone.localtime(datetime.fromisoformat(stored)):%d %b %Y, %H:%M %Z}"
