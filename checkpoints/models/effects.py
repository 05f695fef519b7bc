from uuid import uuid5

from django.db import models
from django.db.models import Q

from checkpoints import keys, limits
from checkpoints.models.runs import Run


class Effect(models.Model):
    """Something that must not happen twice: one line of a run's ledger."""

    class Status(models.TextChoices):
        PLANNED = "planned"
        PROPOSED = "proposed"
        BEGUN = "begun"
        IN_DOUBT = "in_doubt", "In doubt"
        DONE = "done"
        FAILED = "failed"

    class Verdict(models.TextChoices):
        HAPPENED = "happened", "It happened"
        DID_NOT_HAPPEN = "did_not_happen", "It did not happen"

    run = models.ForeignKey(Run, models.CASCADE, related_name="effects", db_index=False)
    name = models.CharField(max_length=limits.NAME)
    step = models.CharField(max_length=limits.NAME, null=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PLANNED)
    # How often it has begun, and which attempt began it last.
    begins = models.PositiveIntegerField(default=0)
    begun_by = models.PositiveIntegerField(default=0)
    begun_at = models.DateTimeField(null=True)
    # The attempts that reported it done. More than one may mean that it happened twice.
    done_by = models.JSONField(default=list)
    # A person's word on the latest begin.
    verdict = models.CharField(max_length=14, choices=Verdict, null=True)
    # Whether people approved it, as proposed with these arguments.
    approved = models.BooleanField(default=False)
    summary = models.TextField(default="")
    args = models.TextField(null=True)
    result = models.TextField(null=True)

    class Meta:
        ordering = ["id"]
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="effect_name")]
        indexes = [
            models.Index(fields=["run"], name="effect_in_doubt", condition=Q(status="in_doubt"))
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def idempotency_key(self) -> str:
        """Derived, so it is the same in every attempt and even after a restore."""
        return str(uuid5(self.run_id, self.name))

    @property
    def is_correctable(self) -> bool:
        """A "did not happen" stands open to correction until the effect begins again."""
        return self.verdict == self.Verdict.DID_NOT_HAPPEN and self.status != self.Status.DONE

    def digest(self) -> str:
        progress = (self.status, self.begins, self.begun_by, self.begun_at, self.done_by)
        content = (self.summary, self.args, self.result)
        return keys.digest(self.name, self.step, *progress, self.verdict, self.approved, *content)
