import re
from argparse import ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db.models import Q
from tqdm import tqdm

from checkpoints.common import clock
from checkpoints.models import Run
from checkpoints.transitions import prune
from notifications.models import Delivery
from runhold.management.base import InstalledCommand

UNITS = {"s": "seconds", "h": "hours", "d": "days", "w": "weeks"}
OWED = Q(deliveries__status=Delivery.Status.PENDING)


def age(typed: str) -> timedelta:
    match = re.fullmatch(
        r"([0-9]{1,4}) ?([shdw])(?:econds?|ours?|ays?|eeks?)?", typed.strip().lower()
    )
    if not match:
        # A bare 90 could be days or seconds, and this cannot be undone.
        raise ArgumentTypeError(f"{typed!r} needs a number and a unit: 90d, 12w, 48h or 600s")
    return timedelta(**{UNITS[match[2]]: int(match[1])})


class Command(InstalledCommand):
    help = (
        "Remove old closed runs. A tombstone keeps each one's key, effect outcomes and chain head."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--older-than", type=age, required=True, metavar="AGE", help="since closing, as in 90d"
        )
        parser.add_argument("--dry-run", action="store_true", help="count, and remove nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        before = clock.now() - options["older_than"]
        ids = list(prune.prunable(Run.objects.all(), before, OWED).values_list("id", flat=True))
        if options["dry_run"]:
            self.stdout.write(f"Runs that would be pruned: {len(ids):,}.")
            return
        # `disable=None` draws the bar only on a terminal.
        outcomes = list(
            tqdm(prune.prune(ids, before, OWED), total=len(ids), unit="run", disable=None)
        )
        self.stdout.write(f"Runs pruned: {outcomes.count(None):,}.")
        if kept := list(filter(None, outcomes)):
            raise CommandError("\n".join(["These were kept, because they do not verify:", *kept]))
