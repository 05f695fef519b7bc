"""What a step of the database's clock does to the times that lie ahead.

Times that say when something happened stay as they were written.
"""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef

from checkpoints import liveness
from checkpoints.common.errors import Refusal
from checkpoints.common.signals import clock_set_back
from checkpoints.history import installation
from checkpoints.models import Decision, Pulse, Run, Status
from checkpoints.transitions import states
from checkpoints.transitions.change import RUNHOLD, Change, commit, locked

TIMERS = ["remind_at", "escalate_at", "snoozed_until"]

# When this process last compared the clock with the sweep's pulse, in monotonic seconds.
_last_checked: float | None = None


def beat_and_adjust() -> Pulse:
    """Beat the sweep's pulse. Under its lock, one worker alone sees a step and deals with it."""
    global _last_checked
    began = time.monotonic()
    with transaction.atomic():
        last = Pulse.objects.select_for_update().filter(name=liveness.SWEEP).first()
        pulse = liveness.beat(liveness.SWEEP)
        last = last or pulse
        if pulse.at < last.at:
            _set_back(last.at, pulse.at, _since_last_checked())
    _last_checked = began
    return pulse


def require_steady_clock() -> None:
    """Until a sweep has dealt with a step back, approvals look younger than they are."""
    age = liveness.age(liveness.SWEEP)
    if age is not None and age < timedelta(0):
        detail = "The server's clock was set back, and no sweep has run since. Try again shortly."
        raise Refusal("unavailable", detail, retry_after=2)


def _since_last_checked() -> timedelta | None:
    if _last_checked is None:
        return None
    return timedelta(seconds=time.monotonic() - _last_checked)


def _set_back(last_sweep: datetime, now: datetime, elapsed: timedelta | None) -> None:
    """The clock reads earlier than at the last sweep, which was at most `elapsed` ago."""
    step = last_sweep - now
    approvals = Decision.objects.filter(
        run=OuterRef("pk"), kind=Decision.Kind.APPROVE, revision=OuterRef("revision")
    )
    open_runs = locked().filter(status__in=[Status.RUNNING, Status.STOPPED, Status.APPROVED])
    runs = list(open_runs.annotate(is_partly_approved=Exists(approvals)).order_by("id"))
    changes = [Change(run, RUNHOLD, now) for run in runs]
    for run, change in zip(runs, changes, strict=True):
        if run.status == Status.RUNNING:
            _restart_silence(run, now)
            continue
        # Until `not_before`, which is a date and not a wait, nothing has begun to count.
        if run.not_before and run.not_before > last_sweep:
            continue
        _move_timers(run, step)
        if run.status == Status.APPROVED:
            _shorten_approval(change, step, elapsed)
        elif run.is_partly_approved:
            # Such an approval expires by its own sealed time, which cannot be moved.
            change.revise()
            change.record("approval.withdrawn", why="The server's clock was set back.")
    commit(changes)
    Pulse.objects.filter(at__gt=now).update(at=F("at") - step, back_at=F("back_at") - step)
    clock_set_back.send(Pulse, now=now, step=step)
    installation.record("clock.set_back", last_sweep=last_sweep)


def _restart_silence(run: Run, now: datetime) -> None:
    """Nobody can tell which side of the step an earlier time is from, so those are left."""
    run.heard_at, run.progressed_at = min(run.heard_at, now), min(run.progressed_at, now)
    if run.grace_at and run.grace_at > now:
        run.grace_at = None


def _move_timers(run: Run, step: timedelta) -> None:
    for timer in TIMERS:
        if due := getattr(run, timer):
            setattr(run, timer, due - step)


def _shorten_approval(change: Change, step: timedelta, elapsed: timedelta | None) -> None:
    run = change.run
    if elapsed is None or run.deadline is None:
        why = "The server's clock was set back, so nobody can tell how old the approval is."
        states.lapse(change, "voided", why)
    else:
        run.deadline -= step + elapsed
