from typing import Any

from checkpoints.history import export
from checkpoints.history.snapshot import snapshot
from runhold.management.base import InstalledCommand


class Command(InstalledCommand):
    help = "Write all history to standard output as JSON Lines, with each chain's head."

    def handle(self, *args: Any, **options: Any) -> None:
        with snapshot():
            for line in export.lines():
                self.stdout.write(line)
