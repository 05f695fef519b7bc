from datetime import datetime, timedelta
from functools import cached_property

from django.conf import settings
from django.db import models
from django.db.models import Q

from checkpoints.common import exact_json, keys, limits
from checkpoints.models import chunks
from checkpoints.models.agents import Agent
from checkpoints.models.base import AppendOnly, plain_form, time_ordered_id


class Status(models.TextChoices):
    RUNNING = "running"
    STOPPED = "stopped"
    APPROVED = "approved"
    COMPLETED = "completed"
    REJECTED = "rejected"


class Reason(models.TextChoices):
    IDLE_TIMEOUT = "idle_timeout", "The agent went silent"
    NO_PROGRESS = "no_progress", "The agent made no progress"
    EFFECT_CONFLICT = "effect_conflict", "Reports of a side effect conflict"
    MANUAL = "manual", "A person stopped it"
    BUDGET_CAP = "budget_cap", "The agent reached its budget"
    CONTEXT_LIMIT = "context_limit", "The agent ran out of context"
    NEEDS_APPROVAL = "needs_approval", "The agent asks for approval"
    POSSIBLE_REPEAT = "possible_repeat", "The agent may be repeating itself"
    ERROR = "error", "The agent hit an error"
    SHUTDOWN = "shutdown", "The agent was shut down"
    OTHER = "other", "The agent stopped"


def review_url(run_id: object) -> str:
    return f"{settings.RUNHOLD_BASE_URL}/admin/checkpoints/run/{run_id}/review/"


class Run(models.Model):
    """One task of an agent. Only `checkpoints.transitions` changes it."""

    id = models.UUIDField(primary_key=True, default=time_ordered_id, editable=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    key = models.CharField(max_length=limits.NAME, null=True)
    # The key without its invisible characters, if it has any.
    plain_key = models.CharField(max_length=limits.NAME, null=True)
    goal = models.TextField()
    via_hook = models.BooleanField(default=False)
    # As sorted `name:value` texts. The rows of `Label` are their index.
    labels = models.JSONField(default=list)
    # Made by "Try it" in the admin. No agent sees it, and it starts no flow.
    is_trial = models.BooleanField(default=False)
    # The run's own narrowing of the policy. Ids, because a username can pass to someone else.
    approver_ids = models.JSONField(null=True)
    # An administrator set `approver_ids` aside, because too few of those people were left.
    is_widened = models.BooleanField(default=False, db_default=False)
    own_idle_timeout = models.PositiveIntegerField(null=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    attempt = models.PositiveIntegerField(default=1)
    revision = models.PositiveIntegerField(default=0)
    # While the run is approved: the revision that people approved. Any later change clears it.
    reviewed_revision = models.PositiveIntegerField(null=True)
    reason = models.CharField(max_length=20, choices=Reason, null=True)
    detail = models.TextField(default="")
    not_before = models.DateTimeField(null=True)

    # Sequence numbers of checkpoints: the latest, and those that hold the current state and note.
    last_seq = models.PositiveIntegerField(default=0)
    state_seq = models.PositiveIntegerField(null=True)
    note_seq = models.PositiveIntegerField(null=True)
    # An approval may go back to an earlier checkpoint. Its claim sets the later ones aside,
    # as a [first, last] range.
    resume_from = models.PositiveIntegerField(null=True)
    set_aside = models.JSONField(default=list)

    started_at = models.DateTimeField()
    saved_at = models.DateTimeField(null=True)
    stopped_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    heard_at = models.DateTimeField()
    # Seconds for which the latest write said not to expect the next one.
    next_within = models.PositiveIntegerField(null=True)
    progressed_at = models.DateTimeField()
    # When the run was last given a fresh timeout after an outage of ours.
    grace_at = models.DateTimeField(null=True)
    # When a running run counts as silent, or an approved run's approval expires.
    deadline = models.DateTimeField(null=True)

    remind_at = models.DateTimeField(null=True)
    reminders = models.PositiveSmallIntegerField(default=0)
    escalate_at = models.DateTimeField(null=True)
    snoozed_until = models.DateTimeField(null=True)

    # Whether its history has grown since the search index last read it.
    needs_indexing = models.BooleanField(default=True)
    history_length = models.PositiveIntegerField(default=0)
    history_head = models.CharField(max_length=64, default="")

    class Meta:
        ordering = ["-id"]
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "key"], name="run_key_used_once"),
            models.UniqueConstraint("agent", plain_form("key"), name="run_plain_key_used_once"),
            models.CheckConstraint(
                condition=~Q(status__in=["running", "approved"], deadline=None),
                name="run_never_unwatched",
            ),
        ]
        indexes = [
            models.Index(fields=["agent", "id"], name="run_by_agent"),
            # Status comes first, or SQLite would take this one to list an agent's newest runs.
            models.Index(fields=["status", "agent", "id"], name="run_by_status_and_agent"),
            models.Index(fields=["status", "id"], name="run_by_status"),
            models.Index(fields=["id"], name="run_to_index", condition=Q(needs_indexing=True)),
            *(
                # The sweep's queries: they cost the same however many runs are closed.
                models.Index(
                    fields=[due], name=f"run_{due}", condition=Q(**{f"{due}__isnull": False})
                )
                for due in ("deadline", "remind_at", "escalate_at")
            ),
        ]

    def __str__(self) -> str:
        return self.key or str(self.id)

    @property
    def is_closed(self) -> bool:
        return self.status in (Status.COMPLETED, Status.REJECTED)

    @property
    def review_url(self) -> str:
        return review_url(self.id)

    @property
    def idle_timeout(self) -> int:
        return self.own_idle_timeout or self.agent.idle_timeout

    def hear(self, now: datetime, next_within: int | None = None) -> None:
        """Note a write from the worker that holds the run."""
        self.heard_at, self.next_within = now, next_within

    def silent_at(self) -> tuple[datetime, Reason]:
        """When this run is to be stopped if nothing more is heard, and why."""

        def after(moment: datetime, seconds: int) -> datetime:
            return max(moment, self.grace_at or moment) + timedelta(seconds=seconds)

        idle = after(self.heard_at, self.idle_timeout)
        if self.next_within:
            idle = max(idle, self.heard_at + timedelta(seconds=self.next_within))
        if self.agent.progress_timeout:
            stuck = after(self.progressed_at, self.agent.progress_timeout)
            if stuck < idle:
                return stuck, Reason.NO_PROGRESS
        return idle, Reason.IDLE_TIMEOUT


class Label(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    text = models.CharField(max_length=limits.LABEL_NAME + 1 + limits.NAME)

    class Meta:
        default_permissions = []
        indexes = [models.Index(fields=["text", "run"], name="label_text")]

    def __str__(self) -> str:
        return self.text


class Payload(models.Model):
    """A run's large JSON values, kept apart so that a heartbeat does not rewrite them."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="payload")
    plan = models.TextField()
    # The questions that wait for people, and the answers so far by each question's id.
    questions = models.TextField(default="[]")
    answers = models.TextField(default="{}")
    state = models.TextField(null=True)
    result = models.TextField(null=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Payload of {self.run_id}"

    def start_digest(self) -> str:
        """Covers everything that the agent gave at the start, none of which is ever edited."""
        run = self.run
        caller = (run.agent_id, run.via_hook, run.approver_ids, run.own_idle_timeout)
        return keys.extended(
            keys.digest(*caller, run.key, run.goal, run.started_at, self.plan, self.state),
            labels=exact_json.stored(run.labels or None),
            is_trial=run.is_trial,
        )


class Checkpoint(AppendOnly):
    class Kind(models.TextChoices):
        MILESTONE = "milestone"
        PERIODIC = "periodic"
        PRE_RISK = "pre_risk", "Pre-risk"
        QUICK = "quick"

    run = models.ForeignKey(Run, models.CASCADE, related_name="checkpoints", db_index=False)
    seq = models.PositiveIntegerField()
    attempt = models.PositiveIntegerField()
    step = models.CharField(max_length=limits.NAME, null=True)
    kind = models.CharField(max_length=10, choices=Kind)
    finished = models.BooleanField()
    saved_at = models.DateTimeField()
    # The large columns come last, so that SQLite reads the small ones without them.
    note = models.TextField(null=True)
    note_words = models.TextField(default="")
    result = models.TextField(null=True)
    # The JSON itself, or a list of chunks. Read it through `whole_state`.
    state = models.TextField(null=True)
    markdown = models.BinaryField(null=True)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="checkpoint_seq")]
        indexes = [
            models.Index(fields=["run", "seq"], name="checkpoint_step", condition=Q(finished=True))
        ]

    def __str__(self) -> str:
        return f"Checkpoint {self.seq}"

    @cached_property
    def whole_state(self) -> str | None:
        return chunks.unpack(self.run_id, self.state)

    def digest(self) -> str:
        place = (self.seq, self.attempt, self.step, self.kind, self.finished, self.saved_at)
        return keys.digest(*place, self.note, self.result, self.whole_state, self.markdown)
