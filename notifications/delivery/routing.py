"""Who is owed a message about an event."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from uuid import UUID

from cryptography.fernet import InvalidToken
from django.db.models import Q

from checkpoints.common import clock
from checkpoints.models import Agent, Event, EventType, Run
from checkpoints.rules import policy
from notifications import transports
from notifications.models import APPROVERS, NEEDS_A_PERSON, Channel, Delivery, Follower
from notifications.transports import email, slack_app

OUTCOMES = [EventType.APPROVED, EventType.REJECTED, EventType.COMPLETED]
# A channel of any other kind may start a flow, which a trial run must never do.
READ_BY_PEOPLE = {"email", "slack", "slack_app", "teams", "discord", "pagerduty", "ntfy"}


class Router:
    """Routes a batch of events with a few queries, however many runs they are about."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.now = clock.now()
        self.built_in = Channel.built_in()
        # A channel that is off is owed its alerts too, which are kept. A subscription just ends.
        owed = Channel.objects.filter(Q(enabled=True) | Q(origin=Channel.Origin.PERSON))
        # A secret that cannot be decrypted must stop only its own channel's sender.
        channels = owed.exclude(pk=self.built_in.pk).defer("target", "secret", "old_secret")
        self.channels = list(channels)
        self.by_pk = {channel.pk: channel for channel in (*self.channels, self.built_in)}
        runs = [_run(event) for event in events]
        self.policies = dict(zip((run.id for run in runs), policy.of_runs(runs), strict=True))
        ended = [event.run_id for event in events if event.type in OUTCOMES]
        self.listeners = _listeners(ended)
        self.follow_ups = transports.follow_ups()
        following = [c.pk for c in self.channels if c.kind in self.follow_ups]
        self.told = _told([run.id for run in runs], following)

    def deliveries(self, event: Event) -> list[Delivery]:
        owed, run_id = self._once_each(self._owed(event)), _run(event).id
        # How it ended may be in this same batch, before these deliveries are saved.
        if event.type == EventType.STOPPED:
            telling = {c.pk for c in self.by_pk.values() if c.tell_outcome and c.enabled}
            self.listeners[run_id] += [(pk, to) for pk, to in owed if pk in telling]
        self.told[run_id] += [(pk, to) for pk, to in owed if self.by_pk[pk].kind in self.follow_ups]
        return [self._delivery(event, pk, to) for pk, to in owed]

    def fallback(self, event: Event) -> list[Delivery]:
        owed = self._once_each((self.built_in.pk, to) for to in self._approvers(_run(event)))
        return [self._delivery(event, pk, to) for pk, to in owed]

    def readdressed(self, delivery: Delivery) -> list[Delivery]:
        """For a delivery that had nobody to go to: those who have an address now."""
        assert delivery.event is not None
        addresses = filter(None, self._approvers(_run(delivery.event)))
        return [self._delivery(delivery.event, delivery.channel_id, to) for to in addresses]

    def _delivery(self, event: Event, channel_id: int, to: str) -> Delivery:
        status = Delivery.Status.PENDING if self.by_pk[channel_id].enabled else Delivery.Status.KEPT
        times = {"created_at": self.now, "due_at": self.now}
        return Delivery(event=event, channel_id=channel_id, recipient=to, status=status, **times)

    def _once_each(self, owed: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
        """A person who is on two lists gets one mail, by a channel that is on."""
        once: dict[object, tuple[int, str]] = {}
        known = (each for each in owed if each[0] in self.by_pk)
        for pk, to in sorted(known, key=lambda each: not self.by_pk[each[0]].enabled):
            is_mail = self.by_pk[pk].kind == email.TRANSPORT.name
            once.setdefault(to.casefold() if is_mail else (pk, to), (pk, to))
        return list(once.values())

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
        for pk, to in self.told[run.id]:
            if event.type in self.follow_ups[self.by_pk[pk].kind]:
                yield pk, to

        # An agent's own subscription must not be able to silence the mail to its approvers.
        set_up = [c for c in serving if c.origin == Channel.Origin.PERSON and c.enabled]
        # Whoever chose to hear only of stops chose no reminders. A conflict is never optional.
        enough = (
            {event.type} if event.type == EventType.CONFLICT else {event.type, EventType.STOPPED}
        )
        covered = any(enough & set(c.events) for c in set_up)
        if event.type in NEEDS_A_PERSON and not covered:
            yield from ((self.built_in.pk, to) for to in self._approvers(run))
        if event.type in NEEDS_A_PERSON and self.policies[run.id].shortfall:
            yield from ((self.built_in.pk, to) for to in self.administrators)
        if event.type == EventType.ESCALATED:
            yield from ((self.built_in.pk, to) for to in _escalation_group(run.agent))
        if event.type in OUTCOMES:
            for listening, to in self.listeners.get(run.id, []):
                yield listening or self.built_in.pk, to

    def _recipients(self, channel: Channel, run: Run) -> Iterator[str]:
        if channel.kind == email.TRANSPORT.name:
            for target in email.targets(channel):
                yield from self._approvers(run) if target == APPROVERS else [target]
        elif channel.kind == slack_app.TRANSPORT.name and channel.target == APPROVERS:
            yield from self._approvers(run)
        else:
            yield ""

    def _approvers(self, run: Run) -> list[str]:
        if addresses := [p.email for p in self.policies[run.id].people if p.email]:
            return addresses
        if (owner := run.agent.owner).is_active and owner.email:
            return [owner.email]
        # With no address at all, a blank one makes the failure visible in the admin.
        return self.administrators or [""]

    @cached_property
    def administrators(self) -> list[str]:
        return policy.addresses_of(policy.administrators())


def _told(run_ids: list[UUID], channels: list[int]) -> dict[UUID, list[tuple[int, str]]]:
    """Those who may have a message about the run that is kept up to date."""
    told: dict[UUID, list[tuple[int, str]]] = defaultdict(list)
    earlier = Delivery.objects.filter(event__run__in=run_ids, channel__in=channels).order_by()
    for run_id, pk, to in earlier.values_list("event__run", "channel", "recipient").distinct():
        told[run_id].append((pk, to))
    return told


def _run(event: Event) -> Run:
    assert event.run is not None, "only a run's events are announced"
    return event.run


def _escalation_group(agent: Agent) -> list[str]:
    if agent.escalate_group is None:
        return []
    return policy.addresses_of(agent.escalate_group.user_set.all())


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
