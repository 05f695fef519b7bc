import json
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Q

from checkpoints.common import keys, limits
from checkpoints.models.agents import Agent
from checkpoints.models.base import AppendOnly, plain_form
from checkpoints.models.runs import Run

DECISION_MADE = "decision.made"


class EventType(models.TextChoices):
    """The events that channels can hear of. History holds other types too."""

    STOPPED = "run.stopped", "A run stopped"
    REMINDER = "run.reminder", "A run is still waiting"
    ESCALATED = "run.escalated", "A waiting run was escalated"
    APPROVED = "run.approved", "A run was approved"
    UNCLAIMED = "run.unclaimed", "An approval has not been claimed"
    REJECTED = "run.rejected", "A run was rejected"
    RESUMED = "run.resumed", "A run was resumed"
    COMPLETED = "run.completed", "A run was completed"
    LAPSED = "approval.lapsed", "An approval lapsed"
    CONFLICT = "effect.conflict", "Reports of a side effect conflict"


class Event(AppendOnly):
    """One link in a run's chain or, with no run, in the installation's."""

    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=40)
    at = models.DateTimeField()
    actor = models.CharField(max_length=220)
    key_id = models.CharField(max_length=16)
    mac = models.CharField(max_length=64)
    # The outbox: true until fan-out has turned the event into deliveries. Outside the chain.
    pending = models.BooleanField(default=False)
    # Copies for the chart of stops, which reads nothing but their index. Outside the chain.
    stop_reason = models.CharField(max_length=20, null=True)
    stop_agent_id = models.BigIntegerField(null=True)
    data = models.TextField()

    class Meta:
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint(fields=["run", "seq"], name="event_seq"),
            models.UniqueConstraint(fields=["seq"], condition=Q(run=None), name="event_own_seq"),
        ]
        indexes = [
            models.Index(fields=["id"], name="event_outbox", condition=Q(pending=True)),
            models.Index(
                fields=["at", "stop_agent_id", "stop_reason"],
                name="event_stops",
                condition=Q(stop_reason__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.seq}: {self.type}"

    @cached_property
    def details(self) -> dict[str, Any]:
        return dict(json.loads(self.data))


class Decision(AppendOnly):
    """What one person decided about one revision of a run."""

    class Kind(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"
        REVOKE = "revoke"
        STOP = "stop"
        REOPEN = "reopen"
        RESCHEDULE = "reschedule"

    run = models.ForeignKey(Run, models.CASCADE, related_name="decisions")
    kind = models.CharField(max_length=10, choices=Kind)
    at = models.DateTimeField()
    # Copies and not a foreign key: the record outlives the account.
    person_id = models.BigIntegerField()
    username = models.CharField(max_length=150)
    name = models.CharField(max_length=310)
    revision = models.PositiveIntegerField()
    seen_digest = models.CharField(max_length=64)
    verdicts = models.TextField(default="{}")
    resume_from = models.PositiveIntegerField(null=True)
    comment = models.TextField()
    # Tells a second press of the button from a new decision.
    form_digest = models.CharField(max_length=64, default="")
    # As JSON: the person's `Choices`, and the `Seen` that they made them on. 0.1.0 kept neither.
    choices = models.TextField(default="")
    seen = models.TextField(default="")

    class Meta:
        ordering = ["id"]
        default_permissions = []

    def __str__(self) -> str:
        return f"{self.kind} by {self.name}"

    @property
    def verdicts_by_effect(self) -> dict[str, str]:
        return dict(json.loads(self.verdicts))

    def digest(self) -> str:
        person = (self.person_id, self.username, self.name)
        choice = (self.kind, self.verdicts, self.resume_from, self.comment)
        return keys.extended(
            keys.digest(self.at, *person, self.revision, self.seen_digest, *choice),
            form_digest=self.form_digest,
            choices=self.choices,
            seen=self.seen,
        )


class Tombstone(AppendOnly):
    """What is left of a pruned run. The installation's chain seals it."""

    id = models.UUIDField(primary_key=True)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="tombstones", db_index=False)
    key = models.CharField(max_length=limits.NAME, null=True)
    plain_key = models.CharField(max_length=limits.NAME, null=True)
    status = models.CharField(max_length=10)
    # Each effect's last status, by name.
    effects = models.TextField()
    history_length = models.PositiveIntegerField()
    last_mac = models.CharField(max_length=64)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="tombstone_key")]
        indexes = [models.Index("agent", plain_form("key"), name="tombstone_plain_key")]

    def __str__(self) -> str:
        return self.key or str(self.id)

    def digest(self) -> str:
        run = (self.id, self.agent_id, self.key, self.status)
        return keys.digest(*run, self.effects, self.history_length, self.last_mac)


class Installation(models.Model):
    """The one row that names the database's secret key and heads the installation's chain."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    key_id = models.CharField(max_length=16)
    history_length = models.PositiveIntegerField(default=0)
    history_head = models.CharField(max_length=64, default="")

    class Meta:
        default_permissions = []
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_installation")]

    def __str__(self) -> str:
        return "the installation"
