"""Who is owed a message about an event."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from uuid import UUID

from cryptography.fernet import InvalidToken

from checkpoints.common import clock
from checkpoints.models import Agent, Event, EventType, Run
from checkpoints.rules import policy
from notifications.models import APPROVERS, NEEDS_A_PERSON, Channel, Delivery, Follower
from notifications.transports import email

OUTCOMES = [EventType.APPROVED, EventType.REJECTED, EventType.COMPLETED]
# A channel of any other kind may start a flow, which a trial run must never do.
READ_BY_PEOPLE = {"email", "slack", "teams", "discord"}


class Router:
    """Routes a batch of events with a few queries, however many runs they are about."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.now = clock.now()
        self.built_in = Channel.built_in()
        enabled = Channel.objects.filter(enabled=True).exclude(pk=self.built_in.pk)
        # A secret that cannot be decrypted must stop only its own channel's sender.
        self.channels = list(enabled.defer("target", "secret", "old_secret"))
        runs = [_run(event) for event in events]
        self.policies = dict(zip((run.id for run in runs), policy.of_runs(runs), strict=True))
        ended = [event.run_id for event in events if event.type in OUTCOMES]
        self.listeners = _listeners(ended)

    def deliveries(self, event: Event) -> list[Delivery]:
        owed = dict.fromkeys(self._owed(event))
        if event.type == EventType.STOPPED:
            # How it ended may be in this same batch, before these deliveries are saved.
            telling = {c.pk for c in (*self.channels, self.built_in) if c.tell_outcome}
            self.listeners[_run(event).id] += [(pk, to) for pk, to in owed if pk in telling]
        return [self._delivery(event, pk, to) for pk, to in owed]

    def fallback(self, event: Event) -> list[Delivery]:
        addresses = self._approvers(_run(event))
        return [self._delivery(event, self.built_in.pk, to) for to in addresses]

    def _delivery(self, event: Event, channel_id: int, to: str) -> Delivery:
        return Delivery(
            event=event, channel_id=channel_id, recipient=to, created_at=self.now, due_at=self.now
        )

    def _owed(self, event: Event) -> Iterator[tuple[int, str]]:
        run = _run(event)
        serving = [c for c in self.channels if c.agent_id in (None, run.agent_id)]
        if run.is_trial:
            serving = [c for c in serving if c.kind in READ_BY_PEOPLE]
        for channel in serving:
            if event.type in channel.events:
                try:
                    yield from ((channel.pk, to) for to in self._recipients(channel, run))
                except InvalidToken:
                    yield from ((self.built_in.pk, to) for to in self._approvers(run))

        # An agent's own subscription must not be able to silence the mail to its approvers.
        set_up = [c for c in serving if c.origin == Channel.Origin.PERSON]
        # Whoever chose to hear only of stops chose no reminders. A conflict is never optional.
        enough = (
            {event.type} if event.type == EventType.CONFLICT else {event.type, EventType.STOPPED}
        )
        covered = any(enough & set(c.events) for c in set_up)
        if event.type in NEEDS_A_PERSON and not covered:
            yield from ((self.built_in.pk, to) for to in self._approvers(run))
        if event.type == EventType.ESCALATED:
            yield from ((self.built_in.pk, to) for to in _escalation_group(run.agent))
        if event.type in OUTCOMES:
            for pk, to in self.listeners.get(run.id, []):
                yield pk or self.built_in.pk, to

    def _recipients(self, channel: Channel, run: Run) -> Iterator[str]:
        if channel.kind != email.TRANSPORT.name:
            yield ""
            return
        for target in email.targets(channel):
            yield from self._approvers(run) if target == APPROVERS else [target]

    def _approvers(self, run: Run) -> list[str]:
        people = self.policies[run.id].people
        # With no address at all, a blank one makes the failure visible in the admin.
        return [person.email for person in people if person.email] or [run.agent.owner.email]


def _run(event: Event) -> Run:
    assert event.run is not None, "only a run's events are announced"
    return event.run


def _escalation_group(agent: Agent) -> list[str]:
    if agent.escalate_group is None:
        return []
    members = agent.escalate_group.user_set.filter(is_active=True).exclude(email="")
    return list(members.values_list("email", flat=True))


def _listeners(run_ids: list[UUID | None]) -> dict[UUID, list[tuple[int | None, str]]]:
    """Those who asked to hear how a stop ended: a channel and recipient, or just an address."""
    listeners: dict[UUID, list[tuple[int | None, str]]] = defaultdict(list)
    told = Delivery.objects.filter(
        event__run__in=run_ids,
        event__type=EventType.STOPPED,
        channel__tell_outcome=True,
        channel__enabled=True,
    ).exclude(status=Delivery.Status.FAILED)
    for run_id, channel, to in told.values_list("event__run", "channel", "recipient"):
        listeners[run_id].append((channel, to))
    following = Follower.objects.filter(run__in=run_ids, person__is_active=True)
    for run_id, to in following.exclude(person__email="").values_list("run", "person__email"):
        listeners[run_id].append((None, to))
    return listeners
