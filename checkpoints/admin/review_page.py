"""Everything that the review page says about a run."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import Max, Q
from django.urls import reverse

from checkpoints.admin import values
from checkpoints.admin.values import Value
from checkpoints.common import clock
from checkpoints.common.text import cut, decoded, duration, listed
from checkpoints.models import Checkpoint, Effect, Payload, Reason, Run, Status
from checkpoints.rules import progress, quorum

STALE = timedelta(hours=24)
STEPS_BEFORE, STEPS_AFTER = 8, 12
RECENT = 10
OUR_REASONS = (Reason.IDLE_TIMEOUT, Reason.NO_PROGRESS, Reason.EFFECT_CONFLICT, Reason.MANUAL)
NOTE_LABELS = {
    "goal": "Goal",
    "now": "Now",
    "in_flight": "In flight",
    "next": "Next",
    "blocked": "Blocked",
    "rollback": "Rollback plan",
    "done": "Done",
    "decisions": "Decisions",
    "dead_ends": "Dead ends",
    "facts": "Facts",
    "files": "Files",
    "agents": "Sub-agents",
    "access": "Access",
    "lessons": "Lessons",
    "written_at": "Written",
}


@dataclass(frozen=True)
class Entry:
    """An effect, with its JSON ready to show."""

    effect: Effect

    @cached_property
    def args(self) -> Value | None:
        return self._value("args", self.effect.args)

    @cached_property
    def other_args(self) -> Value | None:
        return self._value("other_args", self.effect.other_args)

    @cached_property
    def result(self) -> Value | None:
        return self._value("result", self.effect.result)

    def _value(self, field: str, stored: str | None) -> Value | None:
        return values.shown(stored, value_url(self.effect.run_id, "effect", self.effect.pk, field))


@dataclass(frozen=True)
class Step:
    id: str
    finished: bool
    resumes_here: bool
    effects: list[Effect]


@dataclass(frozen=True)
class Timeline:
    steps: list[Step]
    earlier: int
    later: int
    # No unfinished step is planned, so the run resumes after the last one shown.
    resumes_at_end: bool


@dataclass(frozen=True)
class Section:
    """One field of a note."""

    label: str
    passages: list[str]
    is_list: bool

    @property
    def is_large(self) -> bool:
        return sum(map(len, self.passages)) > values.FOLD_OVER or len(self.passages) > 8


@dataclass(frozen=True)
class Knowledge:
    """What the agent knew at one checkpoint: the latest note and state by then."""

    note_seq: int | None
    note: str | None
    state_seq: int | None
    state: Value | None
    # The note as the agent wrote it, if that was Markdown.
    original: Value | None

    @property
    def sections(self) -> list[Section]:
        note = progress.whole_note(self.note)
        fields = [(label, note[name]) for name, label in NOTE_LABELS.items()]
        return [
            Section(label, content, True)
            if isinstance(content, list)
            else Section(label, [content], False)
            for label, content in (*fields, *note["other"].items())
            if content
        ]


def value_url(run_id: object, holder: str, number: int, field: str) -> str:
    return reverse("admin:checkpoints_run_value", args=[run_id, holder, number, field])


def knowledge(run: Run, note_seq: int | None, state_seq: int | None) -> Knowledge:
    noted = run.checkpoints.filter(seq=note_seq or 0).values_list("note", "markdown").first()
    note, markdown = noted or (None, None)
    original = None
    if note_seq and markdown:
        url = value_url(run.id, "checkpoint", note_seq, "markdown")
        original = values.as_written(decoded(bytes(markdown)), url)
    if state_seq:
        stored = run.checkpoints.values_list(values.preview_of("state")).get(seq=state_seq)[0]
        state = values.shown(stored, value_url(run.id, "checkpoint", state_seq, "state"))
    else:
        stored = Payload.objects.values_list(values.preview_of("state")).get(run=run)[0]
        state = values.shown(stored, value_url(run.id, "run", 0, "state"))
    return Knowledge(note_seq, note, state_seq, state, original)


def knowledge_at(run: Run, seq: int) -> Knowledge:
    latest = progress.known_at(run, seq).aggregate(
        note_seq=Max("seq", filter=Q(note__isnull=False)),
        state_seq=Max("seq", filter=Q(state__isnull=False)),
    )
    return knowledge(run, **latest)


class ReviewPage:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.now = clock.now()
        self.progress = progress.of_run(run)
        self.policy = self.progress.policy
        self.tally = quorum.tally(run, self.policy, self.now)
        self.in_doubt = self._entries(Effect.Status.IN_DOUBT)
        self.proposed = self._entries(Effect.Status.PROPOSED)
        self.must_not_repeat = self._entries(Effect.Status.DONE)
        self.asked_again = [e for e in self.must_not_repeat if e.effect.other_args is not None]
        self.begun = self._entries(Effect.Status.BEGUN)
        self.correctable = [Entry(e) for e in self.progress.effects if e.is_correctable]
        self.failed = [e for e in self._entries(Effect.Status.FAILED) if not e.effect.verdict]

    def _entries(self, status: str) -> list[Entry]:
        return [Entry(effect) for effect in self.progress.with_status(status)]

    @property
    def is_held(self) -> bool:
        return self.run.status in (Status.STOPPED, Status.APPROVED)

    @property
    def detail_is_the_agents(self) -> bool:
        return self.run.status != Status.REJECTED and self.run.reason not in OUR_REASONS

    @cached_property
    def resume_point(self) -> Checkpoint | None:
        return progress.counting(self.run).only(*_SMALL).order_by("-seq").first()

    @property
    def is_stale(self) -> bool:
        point = self.resume_point
        return self.is_held and point is not None and self.now - point.saved_at > STALE

    @cached_property
    def conflicts(self) -> list[str]:
        events = self.run.events.filter(type="effect.conflict").order_by("-seq")[:RECENT]
        return [event.details["why"] for event in events]

    @cached_property
    def timeline(self) -> Timeline:
        standing = self.progress
        planned, done, next_step = set(standing.plan), set(standing.done), standing.next_step
        ids = [*(step for step in standing.done if step not in planned), *standing.plan]
        here = ids.index(next_step) if next_step else len(ids)
        start, end = max(here - STEPS_BEFORE, 0), here + STEPS_AFTER
        steps = [
            Step(id, id in done, id == next_step, [e for e in standing.effects if e.step == id])
            for id in ids[start:end]
        ]
        return Timeline(steps, start, max(len(ids) - end, 0), next_step is None)

    @cached_property
    def knowledge(self) -> Knowledge:
        if self.run.resume_from:
            return knowledge_at(self.run, self.run.resume_from)
        return knowledge(self.run, self.run.note_seq, self.run.state_seq)

    @cached_property
    def results(self) -> list[tuple[str, Value | None]]:
        given = progress.counting(self.run).filter(result__isnull=False).order_by("-seq")
        rows = given.values_list("seq", "step", values.preview_of("result"))[:RECENT]
        return [
            (
                step or f"Checkpoint {seq}",
                values.shown(result, value_url(self.run.id, "checkpoint", seq, "result")),
            )
            for seq, step, result in reversed(rows)
        ]

    @cached_property
    def final_result(self) -> Value | None:
        stored = Payload.objects.values_list(values.preview_of("result")).get(run=self.run)[0]
        return values.shown(stored, value_url(self.run.id, "run", 0, "result"))

    @cached_property
    def checkpoints(self) -> list[Checkpoint]:
        """The latest few, and the latest pre-risk one, which is the likeliest to go back to."""
        newest_first = self.run.checkpoints.only(*_SMALL).order_by("-seq")
        shown = {*newest_first[:5], *newest_first.filter(kind=Checkpoint.Kind.PRE_RISK)[:1]}
        return sorted(shown, key=lambda checkpoint: -checkpoint.seq)

    @property
    def consequence(self) -> str:
        """One sentence on what approving will and will not do."""
        run, next_step = self.run, self.progress.next_step
        where = "the start"
        if next_step:
            where = f"the step “{next_step}”"
        elif self.resume_point:
            where = f"checkpoint {self.resume_point.seq}"
        sentence = (
            f"Approving lets {run.agent} claim this run once, within "
            f"{duration(run.agent.approval_ttl)}"
            f"{' of its not-before time' if self.is_early else ''}, and carry on from {where}"
        )
        if self.proposed:
            sentence += f", doing {_names(self.proposed)} as proposed"
        if self.asked_again:
            sentence += f", taking the new request for {_names(self.asked_again)} as already done"
        sentence += "; it will not start the agent"
        spared = [_names(self.must_not_repeat)] if self.must_not_repeat else []
        if self.in_doubt:
            spared.append("anything that you say happened")
        return sentence + (f", nor let it repeat {' or '.join(spared)}." if spared else ".")

    @property
    def is_early(self) -> bool:
        return self.run.not_before is not None and self.now < self.run.not_before


_SMALL = ("run", "seq", "attempt", "step", "kind", "finished", "saved_at")


def _names(entries: list[Entry]) -> str:
    return listed([f"“{cut(entry.effect.name, 60, '…')}”" for entry in entries], 3)
