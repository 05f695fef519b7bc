from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q

from checkpoints.common import clock
from checkpoints.models import Agent, Event, EventType, Run, Token
from checkpoints.models.base import time_ordered_id
from notifications.fields import EncryptedText

NEEDS_A_PERSON = [
    EventType.STOPPED.value,
    EventType.REMINDER.value,
    EventType.ESCALATED.value,
    EventType.UNCLAIMED.value,
    EventType.LAPSED.value,
    EventType.CONFLICT.value,
]
# An email channel's target that stands for whoever may resume the run.
APPROVERS = "approvers"


def default_events() -> list[str]:
    return list(NEEDS_A_PERSON)


class Channel(models.Model):
    """A place to tell."""

    class Origin(models.TextChoices):
        PERSON = "person", "Added by an administrator"
        SUBSCRIPTION = "subscription", "Subscribed through the API"
        BUILT_IN = "built_in", "Built in"

    name = models.CharField(max_length=200, blank=True, help_text="For example: #payments-ops")
    kind = models.CharField(max_length=20)
    origin = models.CharField(max_length=12, choices=Origin, default=Origin.PERSON)
    target = EncryptedText()
    agent = models.ForeignKey(
        Agent,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="channels",
        help_text="Blank: every agent.",
    )
    # For a subscription: the token that made it, and whose revocation ends it.
    token = models.ForeignKey(Token, models.CASCADE, null=True, blank=True, related_name="+")
    events = models.JSONField(default=default_events, blank=True)
    tell_outcome = models.BooleanField(
        "say how it ended",
        default=False,
        help_text="Those who were told of a stop also hear of the decision and the completion.",
    )
    wording = models.TextField(blank=True)

    secret = EncryptedText(blank=True)
    old_secret = EncryptedText(blank=True)
    old_secret_until = models.DateTimeField(null=True, blank=True)

    enabled = models.BooleanField(default=True)
    # Why Runhold switched it off. Blank if a person did.
    dead_because = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    # One sender at a time holds the channel, and moves `ready_at` to the end of its lease.
    ready_at = models.DateTimeField(default=clock.now)
    sender = models.UUIDField(null=True, blank=True)
    succeeded_at = models.DateTimeField(null=True, blank=True)
    failing = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["origin"], condition=Q(origin="built_in"), name="one_built_in_channel"
            )
        ]

    def __str__(self) -> str:
        return self.name or f"{self.kind} channel {self.pk}"

    def clean(self) -> None:
        unknown = [name for name in self.events if name not in EventType.values]
        if unknown or not self.events:
            problem = f"{unknown[0]!r} is not an event type." if unknown else "Name at least one."
            raise ValidationError(
                {"events": f"{problem} Choose from {', '.join(EventType.values)}."}
            )

    @classmethod
    def built_in(cls) -> "Channel":
        """Mails the people concerned when no other channel will, so that no stop is silent."""
        defaults = {"name": "Built-in mail", "kind": "email", "target": APPROVERS}
        return cls.objects.get_or_create(origin=cls.Origin.BUILT_IN, defaults=defaults)[0]


def end_subscriptions(instance: Token, **kwargs: object) -> None:
    if instance.revoked_at:
        for channel in Channel.objects.filter(token=instance, enabled=True):
            channel.enabled = False
            channel.save(update_fields=["enabled"])


class Delivery(models.Model):
    """One message owed to one channel. Its id is the same on every retry."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        DROPPED = "dropped", "Dropped: the run moved on"
        PRINTED = "printed", "Printed, not sent"
        KEPT = "kept", "Kept: the channel is off"
        DISCARDED = "discarded"

    id = models.UUIDField(primary_key=True, default=time_ordered_id)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    event = models.ForeignKey(
        Event, models.CASCADE, null=True, related_name="deliveries", db_index=False
    )
    # In place of an event: news of Runhold itself, such as a dead channel.
    notice = models.JSONField(null=True)
    recipient = models.CharField(max_length=254, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    failures = models.PositiveSmallIntegerField(default=0)
    # What the service calls the message that was posted, so that it can be edited.
    reference = models.TextField(default="", db_default="")
    created_at = models.DateTimeField(default=clock.now)
    # While a sender holds it, the end of that sender's lease.
    due_at = models.DateTimeField(default=clock.now)

    class Meta:
        verbose_name_plural = "deliveries"
        ordering = ["-id"]
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint(fields=["event", "channel", "recipient"], name="owed_once")
        ]
        indexes = [
            models.Index(fields=["status", "channel", "due_at"], name="delivery_queue"),
        ]

    def __str__(self) -> str:
        return self.message_id

    @property
    def message_id(self) -> str:
        return f"msg_{self.id.hex}"


class DeliveryAttempt(models.Model):
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="attempts")
    at = models.DateTimeField()
    outcome = models.CharField(max_length=10)
    status_code = models.PositiveSmallIntegerField("status", null=True)
    milliseconds = models.PositiveIntegerField()
    reply = models.TextField()

    class Meta:
        ordering = ["id"]
        default_permissions = []

    def __str__(self) -> str:
        return self.outcome


class Follower(models.Model):
    """A person who asked to be mailed how a run ends."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="followers", db_index=False)
    person = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["run", "person"], name="follows_once")]

    def __str__(self) -> str:
        return f"{self.person} follows {self.run}"
