from typing import Self
from uuid import uuid5

from django.db import models
from django.db.models import Q

from checkpoints.common import exact_json, invisible, keys, limits
from checkpoints.models.base import plain_form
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
        DENIED = "denied"
        REPEAT = "repeat", "Same as an earlier call"

    class Verdict(models.TextChoices):
        HAPPENED = "happened", "It happened"
        DID_NOT_HAPPEN = "did_not_happen", "It did not happen"

    # `is_proposal`, in SQL.
    IS_PROPOSAL = Q(status="proposed") | Q(status_in_backup="proposed")

    run = models.ForeignKey(Run, models.CASCADE, related_name="effects", db_index=False)
    name = models.CharField(max_length=limits.NAME)
    # The name without its invisible characters, if it has any.
    plain_name = models.CharField(max_length=limits.NAME, null=True)
    step = models.CharField(max_length=limits.NAME, null=True)
    # For a call that a model chose: its tool, which gates and rules match as they match the name.
    tool = models.CharField(max_length=limits.NAME, null=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PLANNED)
    # How often it has begun, and which attempt began it last.
    begins = models.PositiveIntegerField(default=0)
    begun_by = models.PositiveIntegerField(default=0)
    begun_at = models.DateTimeField(null=True)
    # The attempts that reported it done. More than one may mean that it happened twice.
    done_by = models.JSONField(default=list)
    # A person's word on the latest begin.
    verdict = models.CharField(max_length=14, choices=Verdict, null=True)
    # With the verdict that it happened: who said so, and its reference at the outside service.
    settled_by = models.TextField(default="")
    reference = models.TextField(default="")
    # Whether people approved it, as proposed with these arguments.
    approved = models.BooleanField(default=False)
    summary = models.TextField(default="")
    args = models.TextField(null=True)
    # The arguments that an approver may change and, if one did, all that the agent had asked for.
    editable = models.JSONField(default=list)
    proposed_args = models.TextField(null=True)
    # The earlier calls that this proposal may repeat, and the one that people said it is.
    may_repeat = models.JSONField(default=list)
    same_as = models.CharField(max_length=limits.NAME, null=True)
    # People said that the model knows how this call ended.
    known_to_model = models.BooleanField(default=False)
    result = models.TextField(null=True)
    # What the agent asked for after the effect was done, until people have compared the two.
    other_summary = models.TextField(default="")
    other_args = models.TextField(null=True)
    # People said that those were the same action, so it gives its result for any arguments.
    takes_any_args = models.BooleanField(default=False)
    # Set while a restore has it in doubt: the status that it returns to if it did not happen.
    status_in_backup = models.CharField(max_length=10, choices=Status, null=True)

    class Meta:
        ordering = ["id"]
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="effect_name")]
        indexes = [
            models.Index(fields=["run"], name="effect_in_doubt", condition=Q(status="in_doubt")),
            models.Index("run", plain_form("name"), name="effect_plain_name"),
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def new(cls, run: Run, name: str, step: str | None = None) -> Self:
        return cls(run=run, name=name, plain_name=invisible.plain_if_different(name), step=step)

    @property
    def idempotency_key(self) -> str:
        """Derived, so it is the same in every attempt and even after a restore."""
        return str(uuid5(self.run_id, self.name))

    @property
    def is_correctable(self) -> bool:
        """A "did not happen" stands open to correction until the effect begins again."""
        return self.verdict == self.Verdict.DID_NOT_HAPPEN and self.status != self.Status.DONE

    @property
    def is_proposal(self) -> bool:
        """Whether an approval would let it begin. A restore puts proposals in doubt as well."""
        return self.Status.PROPOSED in (self.status, self.status_in_backup)

    @property
    def was_not_carried_out(self) -> bool:
        return self.approved and self.status != self.Status.DONE

    def was_edited_from(self, args: str | None) -> bool:
        return self.proposed_args is not None and exact_json.same(self.proposed_args, args)

    def was_done_otherwise(self, args: str | None) -> bool:
        """Whether it is done, and a request with these arguments may mean another action."""
        if self.status != self.Status.DONE or self.takes_any_args or args is None:
            return False
        if self.args is None and not self.begins:
            # It was reported without a begin, so there is nothing to compare with.
            return False
        return not (exact_json.same(self.args, args) or self.was_edited_from(args))

    def digest(self) -> str:
        progress = (self.status, self.begins, self.begun_by, self.begun_at, self.done_by)
        content = (self.summary, self.args, self.result)
        return keys.extended(
            keys.digest(self.name, self.step, *progress, self.verdict, self.approved, *content),
            other_summary=self.other_summary,
            other_args=self.other_args,
            takes_any_args=self.takes_any_args,
            status_in_backup=self.status_in_backup,
            tool=self.tool,
            settled_by=self.settled_by,
            reference=self.reference,
            editable=exact_json.stored(self.editable or None),
            proposed_args=self.proposed_args,
            may_repeat=exact_json.stored(self.may_repeat or None),
            same_as=self.same_as,
            known_to_model=self.known_to_model,
        )
