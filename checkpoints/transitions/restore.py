"""After a restore, the ledger lacks whatever happened since the backup."""

from django.db import transaction

from checkpoints.history import installation
from checkpoints.models import Effect, Event, Reason, Status
from checkpoints.rules.choices import Choices, latest_choices
from checkpoints.transitions import states
from checkpoints.transitions.change import Change, commit, locked

WHY = (
    "Runhold was restored from a backup, so side effects since then are missing from the ledger. "
    "Check at the outside services before you approve."
)
RESTORED = "installation.restored"


@transaction.atomic
def hold_open_runs() -> int:
    """Let no run go on, and no approval be used again, until a person has looked."""
    runs = locked().filter(status__in=[Status.RUNNING, Status.STOPPED, Status.APPROVED])
    changes = [Change(run, installation.actor.get()) for run in runs.order_by("id")]
    chosen = latest_choices([change.run for change in changes])
    for change in changes:
        _doubt_all_but_done(change, chosen[change.run.id])
        states.hold(change, Reason.MANUAL, WHY, change.run.not_before)
    commit(changes)
    installation.record(RESTORED, held=len(changes))
    return len(changes)


def doubt_if_restored_since_closing(change: Change) -> None:
    """A rejected run may have been reopened, approved and resumed after the backup, too."""
    if Event.objects.filter(run=None, type=RESTORED, at__gt=change.run.closed_at).exists():
        _doubt_all_but_done(change, Choices())


def _doubt_all_but_done(change: Change, choices: Choices) -> None:
    """Even a stopped run's effects: it may have been approved and resumed since the backup."""
    effects = list(change.run.effects.exclude(status=Effect.Status.DONE))
    for effect in effects:
        if change.run.status == Status.APPROVED:
            # If it began since the backup, it began as it was approved.
            choices.apply(effect)
        if effect.status not in (Effect.Status.BEGUN, Effect.Status.IN_DOUBT):
            effect.status_in_backup = effect.status
        effect.status_in_backup = effect.status_in_backup or Effect.Status.FAILED
        # An earlier "did not happen" says nothing of the time since.
        effect.status, effect.verdict = Effect.Status.IN_DOUBT, None
    if effects:
        change.record("effect.doubted", effects)
