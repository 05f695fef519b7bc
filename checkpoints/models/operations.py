from django.db import models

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
