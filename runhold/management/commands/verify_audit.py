import codecs
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.template.defaultfilters import pluralize

from checkpoints.history import export, verify
from checkpoints.history.snapshot import snapshot
from checkpoints.models import Event, Run
from runhold.management.base import InstalledCommand


class Command(InstalledCommand):
    help = "Check that history was not edited, removed or reordered. Exits 1 if it was."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--against", type=Path, metavar="FILE", help="also find what was cut since this export"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        with snapshot():
            problems = _cut_since(options["against"]) if options["against"] else []
            problems += verify.problems()
            events, runs = Event.objects.count(), Run.objects.count()
            checked = f"{events:,} event{pluralize(events)} of {runs:,} run{pluralize(runs)}"
        for problem in problems:
            self.stdout.write(problem)
        if problems:
            raise CommandError(f"History does not verify. Problems found: {len(problems)}.")
        self.stdout.write(f"History verifies: {checked}.")


def _cut_since(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            # PowerShell's `>` writes UTF-16.
            is_utf16 = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            return list(
                export.cut_since(TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8-sig"))
            )
    except (OSError, UnicodeError, export.NotAnExport) as error:
        raise CommandError(f"Cannot check against {path}: {error}", returncode=2) from None
