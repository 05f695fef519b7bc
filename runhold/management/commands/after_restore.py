from typing import Any

from checkpoints.transitions import restore
from runhold.management.base import InstalledCommand


class Command(InstalledCommand):
    help = "Hold every open run for a person to check. Run it once, before serving a restored copy."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(
            f"Runs held: {restore.hold_open_runs():,}. Their alerts go out with serve."
        )
