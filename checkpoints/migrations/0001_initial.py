import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import checkpoints.models.base


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=checkpoints.models.base.time_ordered_id,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", models.CharField(max_length=200, null=True)),
                ("goal", models.TextField()),
                ("via_hook", models.BooleanField(default=False)),
                ("approver_ids", models.JSONField(null=True)),
                ("own_idle_timeout", models.PositiveIntegerField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("stopped", "Stopped"),
                            ("approved", "Approved"),
                            ("completed", "Completed"),
                            ("rejected", "Rejected"),
                        ],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("attempt", models.PositiveIntegerField(default=1)),
                ("revision", models.PositiveIntegerField(default=0)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("idle_timeout", "The agent went silent"),
                            ("no_progress", "The agent made no progress"),
                            ("effect_conflict", "Reports of a side effect conflict"),
                            ("manual", "A person stopped it"),
                            ("budget_cap", "The agent reached its budget"),
                            ("context_limit", "The agent ran out of context"),
                            ("needs_approval", "The agent asks for approval"),
                            ("error", "The agent hit an error"),
                            ("shutdown", "The agent was shut down"),
                            ("other", "The agent stopped"),
                        ],
                        max_length=20,
                        null=True,
                    ),
                ),
                ("detail", models.TextField(default="")),
                ("not_before", models.DateTimeField(null=True)),
                ("last_seq", models.PositiveIntegerField(default=0)),
                ("state_seq", models.PositiveIntegerField(null=True)),
                ("note_seq", models.PositiveIntegerField(null=True)),
                ("resume_from", models.PositiveIntegerField(null=True)),
                ("set_aside", models.JSONField(default=list)),
                ("started_at", models.DateTimeField()),
                ("saved_at", models.DateTimeField(null=True)),
                ("stopped_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                ("heard_at", models.DateTimeField()),
                ("progressed_at", models.DateTimeField()),
                ("grace_at", models.DateTimeField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                ("remind_at", models.DateTimeField(null=True)),
                ("reminders", models.PositiveSmallIntegerField(default=0)),
                ("escalate_at", models.DateTimeField(null=True)),
                ("snoozed_until", models.DateTimeField(null=True)),
                ("history_length", models.PositiveIntegerField(default=0)),
                ("history_head", models.CharField(default="", max_length=64)),
            ],
            options={
                "ordering": ["-id"],
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("name", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("back_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                (
                    "quorum",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="How many of those people must agree.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "gated_effects",
                    models.TextField(
                        blank=True,
                        help_text="Effects that begin only after they were proposed and approved. One name a line; * stands for any text, as in refund-*.",
                    ),
                ),
                (
                    "idle_timeout",
                    models.PositiveIntegerField(
                        default=900,
                        help_text="Seconds of silence after which a run is stopped.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "progress_timeout",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Seconds without a checkpoint after which a run is stopped. Blank: no limit.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "approval_ttl",
                    models.PositiveIntegerField(
                        default=86400,
                        help_text="Seconds for which an approval can be claimed.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                        verbose_name="approval lifetime",
                    ),
                ),
                (
                    "remind_after",
                    models.PositiveIntegerField(
                        default=3600,
                        help_text="Seconds until the first reminder. The wait doubles, and five is the most.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "escalate_after",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Seconds after which a run that still waits is escalated. Blank: never.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("lost_an_approver", models.BooleanField(default=False, editable=False)),
                ("policy_digest", models.CharField(default="", editable=False, max_length=64)),
                (
                    "approver_groups",
                    models.ManyToManyField(
                        blank=True, related_name="approved_agents", to="auth.group"
                    ),
                ),
                (
                    "approvers",
                    models.ManyToManyField(
                        blank=True, related_name="approved_agents", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "escalate_group",
                    models.ForeignKey(
                        blank=True,
                        help_text="Is mailed on escalation. That gives it no right to approve.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="escalated_agents",
                        to="auth.group",
                        verbose_name="escalation group",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        help_text="Answers for the agent, and approves its runs if nobody is named below.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="owned_agents",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="HookMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("content_type", models.CharField(max_length=200)),
                ("body", models.TextField()),
                ("read_as", models.TextField()),
                ("status", models.PositiveSmallIntegerField()),
                ("proceed", models.BooleanField()),
                ("code", models.CharField(max_length=40)),
                ("message", models.TextField()),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hook_messages",
                        to="checkpoints.agent",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False),
                ),
                ("key_id", models.CharField(max_length=16)),
                ("history_length", models.PositiveIntegerField(default=0)),
                ("history_head", models.CharField(default="", max_length=64)),
            ],
            options={
                "default_permissions": [],
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="one_installation")
                ],
            },
        ),
        migrations.CreateModel(
            name="Payload",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="payload",
                        serialize=False,
                        to="checkpoints.run",
                    ),
                ),
                ("plan", models.TextField()),
                ("state", models.TextField(null=True)),
                ("result", models.TextField(null=True)),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.AddField(
            model_name="run",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="checkpoints.agent",
            ),
        ),
        migrations.CreateModel(
            name="IdempotencyRecord",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("fingerprint", models.CharField(max_length=64)),
                ("number", models.PositiveIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="checkpoints.run",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("type", models.CharField(max_length=40)),
                ("at", models.DateTimeField()),
                ("actor", models.CharField(max_length=220)),
                ("key_id", models.CharField(max_length=16)),
                ("mac", models.CharField(max_length=64)),
                ("pending", models.BooleanField(default=False)),
                ("stop_reason", models.CharField(max_length=20, null=True)),
                ("stop_agent_id", models.BigIntegerField(null=True)),
                ("data", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="checkpoints.run",
                    ),
                ),
            ],
            options={
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Effect",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("step", models.CharField(max_length=200, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("planned", "Planned"),
                            ("proposed", "Proposed"),
                            ("begun", "Begun"),
                            ("in_doubt", "In doubt"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="planned",
                        max_length=10,
                    ),
                ),
                ("begins", models.PositiveIntegerField(default=0)),
                ("begun_by", models.PositiveIntegerField(default=0)),
                ("begun_at", models.DateTimeField(null=True)),
                ("done_by", models.JSONField(default=list)),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("happened", "It happened"),
                            ("did_not_happen", "It did not happen"),
                        ],
                        max_length=14,
                        null=True,
                    ),
                ),
                ("approved", models.BooleanField(default=False)),
                ("summary", models.TextField(default="")),
                ("args", models.TextField(null=True)),
                ("result", models.TextField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="effects",
                        to="checkpoints.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("approve", "Approve"),
                            ("reject", "Reject"),
                            ("revoke", "Revoke"),
                            ("stop", "Stop"),
                            ("reopen", "Reopen"),
                        ],
                        max_length=10,
                    ),
                ),
                ("at", models.DateTimeField()),
                ("person_id", models.BigIntegerField()),
                ("username", models.CharField(max_length=150)),
                ("name", models.CharField(max_length=310)),
                ("revision", models.PositiveIntegerField()),
                ("seen_digest", models.CharField(max_length=64)),
                ("verdicts", models.TextField(default="{}")),
                ("resume_from", models.PositiveIntegerField(null=True)),
                ("comment", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="checkpoints.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("attempt", models.PositiveIntegerField()),
                ("step", models.CharField(max_length=200, null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("milestone", "Milestone"),
                            ("periodic", "Periodic"),
                            ("pre_risk", "Pre-risk"),
                            ("quick", "Quick"),
                        ],
                        max_length=10,
                    ),
                ),
                ("finished", models.BooleanField()),
                ("saved_at", models.DateTimeField()),
                ("note", models.TextField(null=True)),
                ("note_words", models.TextField(default="")),
                ("result", models.TextField(null=True)),
                ("state", models.TextField(null=True)),
                ("markdown", models.BinaryField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="checkpoints",
                        to="checkpoints.run",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("api", "API token"), ("hook", "Hook URL")], max_length=4
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("ends_with", models.CharField(max_length=4)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="checkpoints.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("key", models.CharField(max_length=200, null=True)),
                ("status", models.CharField(max_length=10)),
                ("effects", models.TextField()),
                ("history_length", models.PositiveIntegerField()),
                ("last_mac", models.CharField(max_length=64)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tombstones",
                        to="checkpoints.agent",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "id"], name="run_by_agent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "agent", "id"], name="run_by_status_and_agent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "id"], name="run_by_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("deadline__isnull", False)),
                fields=["deadline"],
                name="run_deadline",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("remind_at__isnull", False)),
                fields=["remind_at"],
                name="run_remind_at",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("escalate_at__isnull", False)),
                fields=["escalate_at"],
                name="run_escalate_at",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("agent", "key"), name="run_key_used_once"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("deadline", None), ("status__in", ["running", "approved"]), _negated=True
                ),
                name="run_never_unwatched",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("pending", True)), fields=["id"], name="event_outbox"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("stop_reason__isnull", False)),
                fields=["at", "stop_agent_id", "stop_reason"],
                name="event_stops",
            ),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("run", "seq"), name="event_seq"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("seq",), name="event_own_seq"
            ),
        ),
        migrations.AddIndex(
            model_name="effect",
            index=models.Index(
                condition=models.Q(("status", "in_doubt")), fields=["run"], name="effect_in_doubt"
            ),
        ),
        migrations.AddConstraint(
            model_name="effect",
            constraint=models.UniqueConstraint(fields=("run", "name"), name="effect_name"),
        ),
        migrations.AddConstraint(
            model_name="checkpoint",
            constraint=models.UniqueConstraint(fields=("run", "seq"), name="checkpoint_seq"),
        ),
        migrations.AddConstraint(
            model_name="tombstone",
            constraint=models.UniqueConstraint(fields=("agent", "key"), name="tombstone_key"),
        ),
    ]
