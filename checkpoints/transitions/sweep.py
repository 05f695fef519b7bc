"""The sweep: stops silent runs, expires approvals and reminds people, by the database's clock."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction

from checkpoints import liveness
from checkpoints.common.text import duration
from checkpoints.models import Pulse, Reason, Run, Status
from checkpoints.transitions import clock_steps, reminders, states
from checkpoints.transitions.change import RUNHOLD, Change, commit, locked

logger = logging.getLogger(__name__)

BATCH = 100

# Past this, dead agents are announced even though no web process is there to hear live ones.
LONGEST_DEAFNESS = timedelta(minutes=10)


@dataclass(frozen=True)
class Moment:
    now: datetime
    # When our latest outage ended, whether of the sweep or of the web processes.
    back_at: datetime
    # Whether agents have nobody to talk to right now.
    is_deaf: bool


Duty = Callable[[Change, Moment], None]


def sweep() -> None:
    """Safe to run twice at once: each run is checked again under its lock."""
    moment = _look_around()
    duties: dict[str, Duty] = {
        "deadline": _meet_deadline,
        "remind_at": lambda change, moment: reminders.remind(change),
        "escalate_at": lambda change, moment: reminders.escalate(change),
    }
    for timer, duty in duties.items():
        due = Run.objects.filter(**{f"{timer}__lte": moment.now}).order_by(timer)
        ids = list(due.values_list("id", flat=True))
        for start in range(0, len(ids), BATCH):
            if start:
                # A long sweep is not a gap in the sweeps.
                moment = _look_around()
            _attend(ids[start : start + BATCH], timer, duty, moment)


def _look_around() -> Moment:
    own = clock_steps.beat_and_adjust()
    web = Pulse.objects.filter(name=liveness.WEB).first() or own
    is_deaf = liveness.GAP < own.at - web.at < LONGEST_DEAFNESS
    back_at = max(own.back_at, web.back_at)
    # One machine may be failing its agents while another goes on beating WEB.
    unheard = Pulse.objects.filter(name=liveness.UNHEARD, at__lt=own.at + liveness.GAP).first()
    if unheard and unheard.at - unheard.back_at < LONGEST_DEAFNESS:
        is_deaf = is_deaf or own.at - unheard.at <= liveness.GAP
        back_at = max(back_at, unheard.at)
    return Moment(own.at, back_at, is_deaf)


def _attend(ids: list[UUID], timer: str, duty: Duty, moment: Moment) -> None:
    try:
        with transaction.atomic():
            # A locked run is being written to, and can wait for the next sweep.
            runs = locked(skip_locked=True).filter(id__in=ids, **{f"{timer}__lte": moment.now})
            changes = Change.batch(list(runs), RUNHOLD)
            for change in changes:
                duty(change, moment)
            commit(changes)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        if len(ids) == 1:
            logger.exception("The sweep could not attend to run %s.", ids[0])
            return
        # One bad row must not hold up its neighbours.
        for run_id in ids:
            _attend([run_id], timer, duty, moment)


def _meet_deadline(change: Change, moment: Moment) -> None:
    run = change.run
    if run.status != Status.RUNNING:
        states.lapse_if_unsound(change)
        return
    if moment.is_deaf:
        return
    # The silence may have been our outage, so the run gets one fresh timeout from its end.
    first_in_this_silence = run.grace_at is None or run.grace_at <= run.heard_at
    if first_in_this_silence and moment.back_at > min(run.heard_at, run.progressed_at):
        run.grace_at = moment.back_at
    silent_at, reason = run.silent_at()
    if silent_at <= moment.now:
        states.hold(change, reason, _silence(change, reason))


def _silence(change: Change, reason: Reason) -> str:
    run = change.run
    if reason == Reason.NO_PROGRESS:
        return f"No checkpoint for {duration((change.now - run.progressed_at).total_seconds())}."
    return f"Nothing was heard for {duration((change.now - run.heard_at).total_seconds())}."
