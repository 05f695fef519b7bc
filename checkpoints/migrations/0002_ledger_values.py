import re

import django.db.models.functions.comparison
from django.db import migrations, models
from django.db.migrations.state import StateApps

# A copy of the set in `invisible`, so that this migration always does the same thing.
IGNORABLE = (
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


def add_plain_forms(apps: StateApps, schema_editor: object) -> None:
    """Of several stored names that look alike, one answers to the plain form.

    That is the one spelt plainly, or else the oldest. The rest answer to their own spelling.
    """
    for model, owner, field in [
        ("Run", "agent_id", "key"),
        ("Tombstone", "agent_id", "key"),
        ("Effect", "run_id", "name"),
    ]:
        rows = apps.get_model("checkpoints", model).objects
        unusual = rows.filter(**{f"{field}__regex": IGNORABLE}).order_by("id")
        for pk, owner_id, name in list(unusual.values_list("id", owner, field)):
            plain = re.sub(IGNORABLE, "", name).strip()
            taken = models.Q(**{field: plain}) | models.Q(**{f"plain_{field}": plain})
            if not rows.filter(taken, **{owner: owner_id}).exists():
                rows.filter(id=pk).update(**{f"plain_{field}": plain})


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="effect",
            name="other_args",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="effect",
            name="other_summary",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="effect",
            name="plain_name",
            field=models.CharField(max_length=200, null=True),
        ),
        migrations.AddField(
            model_name="effect",
            name="status_in_backup",
            field=models.CharField(
                choices=[
                    ("planned", "Planned"),
                    ("proposed", "Proposed"),
                    ("begun", "Begun"),
                    ("in_doubt", "In doubt"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                ],
                max_length=10,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="effect",
            name="takes_any_args",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="plain_key",
            field=models.CharField(max_length=200, null=True),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="plain_key",
            field=models.CharField(max_length=200, null=True),
        ),
        migrations.AlterField(
            model_name="decision",
            name="kind",
            field=models.CharField(
                choices=[
                    ("approve", "Approve"),
                    ("reject", "Reject"),
                    ("revoke", "Revoke"),
                    ("stop", "Stop"),
                    ("reopen", "Reopen"),
                    ("reschedule", "Reschedule"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="effect",
            index=models.Index(
                models.F("run"),
                django.db.models.functions.comparison.Coalesce("plain_name", "name"),
                name="effect_plain_name",
            ),
        ),
        migrations.AddIndex(
            model_name="tombstone",
            index=models.Index(
                models.F("agent"),
                django.db.models.functions.comparison.Coalesce("plain_key", "key"),
                name="tombstone_plain_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                models.F("agent"),
                django.db.models.functions.comparison.Coalesce("plain_key", "key"),
                name="run_plain_key_used_once",
            ),
        ),
        migrations.RunPython(add_plain_forms, migrations.RunPython.noop),
    ]
