"""Where a run stands, read from its plan, its checkpoints and its ledger."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Max, Q, QuerySet

from checkpoints.models import Checkpoint, Effect, Payload, Run, Status
from checkpoints.rules import policy
from checkpoints.rules.choices import latest_choices
from checkpoints.schemas import Note

EFFECT_VALUES = ("args", "proposed_args", "other_args", "result")


@dataclass(frozen=True)
class Progress:
    run: Run
    plan: list[str]
    done: list[str]
    # With those that an approver went back past: going back undoes nothing in the world.
    ever_finished: set[str]
    last_step: str | None
    effects: list[Effect]
    # Those that wait for people's answers.
    questions: list[dict[str, Any]]
    policy: policy.Policy

    @property
    def next_step(self) -> str | None:
        done = set(self.done)
        return next((step for step in self.plan if step not in done), None)

    def with_status(self, *statuses: str) -> list[Effect]:
        return [effect for effect in self.effects if effect.status in statuses]

    @property
    def unrecorded(self) -> list[Effect]:
        """Planned effects of finished steps. They may have happened without a word to us."""
        planned = self.with_status(Effect.Status.PLANNED)
        return [effect for effect in planned if effect.step in self.ever_finished]

    @property
    def not_carried_out(self) -> list[Effect]:
        if self.run.status != Status.COMPLETED:
            return []
        return [effect for effect in self.effects if effect.was_not_carried_out]


def of_run(run: Run) -> Progress:
    return of_runs([run])[0]


def of_runs(runs: Sequence[Run], *, names_only: bool = False) -> list[Progress]:
    """A few queries for any number of runs. `names_only` leaves the effects' arguments unread."""
    ids = [run.id for run in runs]
    payloads = Payload.objects.only("plan", "questions").in_bulk(ids)
    finished: dict[UUID, list[tuple[int, str]]] = defaultdict(list)
    rows = Checkpoint.objects.filter(run__in=ids, finished=True).order_by("run_id", "seq")
    for run_id, seq, step in rows.values_list("run", "seq", "step"):
        finished[run_id].append((seq, str(step)))
    effects: dict[UUID, list[Effect]] = defaultdict(list)
    ledgers = Effect.objects.filter(run__in=ids).defer("result")
    for effect in ledgers.defer(*EFFECT_VALUES) if names_only else ledgers:
        effects[effect.run_id].append(effect)
    # The claim writes an approval's choices into the ledger. Until then they are only shown.
    approved = [run for run in runs if run.status == Status.APPROVED]
    for run_id, choices in latest_choices(approved).items():
        for effect in effects[run_id]:
            choices.apply(effect)

    progress = []
    for run, its_policy in zip(runs, policy.of_runs(runs), strict=True):
        steps = [step for seq, step in finished[run.id] if counts(run, seq)]
        plan = [step["id"] for step in json.loads(payloads[run.id].plan)]
        done, last = list(dict.fromkeys(steps)), steps[-1] if steps else None
        ever = {step for _, step in finished[run.id]}
        questions = json.loads(payloads[run.id].questions)
        progress.append(
            Progress(run, plan, done, ever, last, effects[run.id], questions, its_policy)
        )
    return progress


def counts(run: Run, seq: int) -> bool:
    """False for a checkpoint that an approver went back past."""
    if run.resume_from is not None and seq > run.resume_from:
        return False
    return not any(first <= seq <= last for first, last in run.set_aside)


def can_go_back_to(run: Run, seq: int) -> bool:
    return 1 <= seq < run.last_seq and counts(run, seq)


def counting(run: Run) -> QuerySet[Checkpoint]:
    """The run's checkpoints for which `counts` holds."""
    checkpoints = run.checkpoints.all()
    if run.resume_from is not None:
        checkpoints = checkpoints.filter(seq__lte=run.resume_from)
    for first, last in run.set_aside:
        checkpoints = checkpoints.exclude(seq__range=(first, last))
    return checkpoints


def known_at(run: Run, seq: int) -> QuerySet[Checkpoint]:
    """The checkpoints that counted when this one was saved, even if they were set aside later."""
    checkpoints = run.checkpoints.filter(seq__lte=seq)
    for first, last in run.set_aside:
        if last < seq:
            checkpoints = checkpoints.exclude(seq__range=(first, last))
    return checkpoints


def holders(checkpoints: QuerySet[Checkpoint]) -> tuple[int | None, int | None]:
    """Of these checkpoints, the latest with a note and the latest with a state."""
    latest = checkpoints.aggregate(
        note_seq=Max("seq", filter=Q(note__isnull=False)),
        state_seq=Max("seq", filter=Q(state__isnull=False)),
    )
    return latest["note_seq"], latest["state_seq"]


def state_of(run: Run) -> str | None:
    """The latest state that was given, as JSON text."""
    return state_at(run, run.state_seq)


def state_at(run: Run, seq: int | None) -> str | None:
    """The state of one checkpoint or, with none, the run's input."""
    if seq is None:
        return Payload.objects.values_list("state", flat=True).get(run=run)
    return run.checkpoints.only("run", "state").get(seq=seq).whole_state


def note_of(run: Run) -> str | None:
    if run.note_seq is None:
        return None
    return run.checkpoints.values_list("note", flat=True).get(seq=run.note_seq)


def whole_note(stored: str | None) -> dict[str, Any]:
    """A stored note with every field present."""
    return {**_EMPTY_NOTE, **json.loads(stored or "{}")}


def last_step_of(run: Run) -> str | None:
    """As `Progress.last_step`, at the same cost however long the run is."""
    finished = counting(run).filter(finished=True).order_by("-seq")
    return finished.values_list("step", flat=True).first()


_EMPTY_NOTE = Note().model_dump()
