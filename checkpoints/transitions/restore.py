"""After a restore, the ledger lacks whatever happened since the backup."""

from django.db import transaction

from checkpoints.history import installation
from checkpoints.models import Reason, Status
from checkpoints.transitions import states
from checkpoints.transitions.change import Change, commit, locked

WHY = (
    "Runhold was restored from a backup, so side effects since then are missing from the ledger. "
    "Check at the outside services before you approve."
)


@transaction.atomic
def hold_open_runs() -> int:
    """Let no run go on, and no approval be used again, until a person has looked."""
    runs = locked().filter(status__in=[Status.RUNNING, Status.STOPPED, Status.APPROVED])
    changes = [Change(run, installation.actor.get()) for run in runs.order_by("id")]
    for change in changes:
        states.hold(change, Reason.MANUAL, WHY, change.run.not_before)
    commit(changes)
    installation.record("installation.restored", held=len(changes))
    return len(changes)
