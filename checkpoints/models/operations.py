import json
from functools import cached_property

from django.db import models
from django.utils import timezone

from checkpoints.models.agents import Agent
from checkpoints.models.runs import Run


class IdempotencyRecord(models.Model):
    """A request that succeeded. It refers to its outcome and lives as long as its run."""

    # A digest of the agent and its Idempotency-Key.
    key = models.CharField(max_length=64, primary_key=True)
    fingerprint = models.CharField(max_length=64)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    number = models.PositiveIntegerField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.key


class Pulse(models.Model):
    """When a part of Runhold last did its job, and when it last came back after a gap."""

    name = models.CharField(max_length=20, primary_key=True)
    at = models.DateTimeField()
    back_at = models.DateTimeField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.name


class HookMessage(models.Model):
    """One of an agent's latest hook messages, kept so that a person can debug a flow."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="hook_messages")
    at = models.DateTimeField(default=timezone.now)
    content_type = models.CharField(max_length=200)
    body = models.TextField()
    read_as = models.TextField()
    status = models.PositiveSmallIntegerField()
    proceed = models.BooleanField()
    code = models.CharField(max_length=40)
    message = models.TextField()
    warning = models.TextField(default="")

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.message

    @cached_property
    def reading(self) -> dict[str, str]:
        return dict(json.loads(self.read_as))


class SearchEntry(models.Model):
    """The words that a run had gained when it was indexed. Nothing here is the truth.

    A migration adds the database's own trigram index. On SQLite that rests on triggers, which a
    later migration that alters this table must make again.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="search_entries")
    history_length = models.PositiveIntegerField()
    last_seq = models.PositiveIntegerField()
    words = models.TextField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.words[:50]
