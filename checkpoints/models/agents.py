import re
from decimal import Decimal

from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from checkpoints.common import limits

TIMEOUT = [MinValueValidator(limits.MIN_TIMEOUT), MaxValueValidator(limits.MAX_TIMEOUT)]


class Agent(models.Model):
    """A registered caller, with its policy and timeouts."""

    name = models.CharField(max_length=limits.NAME, unique=True)
    owner = models.ForeignKey(
        User,
        models.PROTECT,
        related_name="owned_agents",
        help_text="Answers for the agent, and approves its runs if nobody is named below.",
    )
    approvers = models.ManyToManyField(User, blank=True, related_name="approved_agents")
    approver_groups = models.ManyToManyField(Group, blank=True, related_name="approved_agents")
    quorum = models.PositiveSmallIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="How many of those people must agree.",
    )
    gated_effects = models.TextField(
        blank=True,
        help_text="Effects that begin only after they were proposed and approved. "
        "One name a line; * stands for any text, as in refund-*.",
    )
    idle_timeout = models.PositiveIntegerField(
        default=15 * 60,
        validators=TIMEOUT,
        help_text="Seconds of silence after which a run is stopped.",
    )
    progress_timeout = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=TIMEOUT,
        help_text="Seconds without a checkpoint after which a run is stopped. Blank: no limit.",
    )
    approval_ttl = models.PositiveIntegerField(
        "approval lifetime",
        default=24 * 3600,
        validators=TIMEOUT,
        help_text="Seconds for which an approval can be claimed.",
    )
    remind_after = models.PositiveIntegerField(
        default=3600,
        validators=TIMEOUT,
        help_text="Seconds until the first reminder. The wait doubles, and five is the most.",
    )
    escalate_after = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=TIMEOUT,
        help_text="Seconds after which a run that still waits is escalated. Blank: never.",
    )
    escalate_group = models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="escalated_agents",
        verbose_name="escalation group",
        help_text="Is mailed on escalation. That gives it no right to approve.",
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    # Set when a named person's account is deleted, which must not hand their say to the owner.
    lost_an_approver = models.BooleanField(default=False, editable=False)
    # The policy as it was last applied to waiting runs.
    policy_digest = models.CharField(max_length=64, default="", editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def gates(self) -> list[str]:
        """People also type a list on one line. The whole line stays, as a name may have commas."""
        lines = self.gated_effects.splitlines()
        patterns = [part.strip() for line in lines for part in (line, *re.split("[,;]", line))]
        return [pattern for pattern in dict.fromkeys(patterns) if pattern]


class Rule(models.Model):
    """Gates some effects, and says whose approval they need. A rule never approves."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="rules")
    effect = models.CharField(
        max_length=limits.NAME, help_text="An effect's name or a tool's; * stands for any text."
    )
    argument = models.CharField(
        max_length=limits.NAME, blank=True, help_text="Such as amount. Blank: every such effect."
    )
    above = models.DecimalField(
        max_digits=15,
        decimal_places=2,
        null=True,
        blank=True,
        help_text="An argument that is missing, or is not a plain number, counts as above.",
    )
    group = models.ForeignKey(Group, models.PROTECT, related_name="rules")
    quorum = models.PositiveSmallIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="How many of the group must approve.",
    )

    class Meta:
        ordering = ["id"]
        default_permissions = []

    def __str__(self) -> str:
        subject = self.effect
        if self.above is not None:
            subject += f" with {self.argument} above {Decimal(self.above).normalize():,f}"
        return f"{subject} needs {self.quorum} from {self.group}"

    def clean(self) -> None:
        if self.argument and self.above is None:
            raise ValidationError({"above": "Give the threshold, or leave the argument blank."})
        if self.above is not None and not self.argument:
            raise ValidationError({"argument": "Name the argument that the threshold is for."})
        if "," in self.effect:
            raise ValidationError({"effect": "Give one name or pattern, and a rule for each."})


class Token(models.Model):
    class Kind(models.TextChoices):
        API = "api", "API token"
        HOOK = "hook", "Hook URL"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="tokens")
    kind = models.CharField(max_length=4, choices=Kind)
    digest = models.CharField(max_length=64, unique=True)
    ends_with = models.CharField(max_length=4)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.get_kind_display()} …{self.ends_with}"
