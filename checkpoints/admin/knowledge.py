"""The agent's own account at one checkpoint: its note and its state."""

from dataclasses import dataclass

from checkpoints.admin import values
from checkpoints.admin.values import Value
from checkpoints.common.text import decoded
from checkpoints.models import Payload, Run, chunks
from checkpoints.rules import progress
from checkpoints.selectors.seen import LONGEST_READ, start_of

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
class Section:
    """One field of a note."""

    label: str
    passages: list[str]
    is_list: bool

    @property
    def is_large(self) -> bool:
        return sum(map(len, self.passages)) > 2000 or len(self.passages) > 8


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


def knowledge(run: Run, note_seq: int | None, state_seq: int | None) -> Knowledge:
    noted = run.checkpoints.filter(seq=note_seq or 0).values_list("note", "markdown").first()
    note, markdown = noted or (None, None)
    original = None
    if note_seq and markdown:
        url = values.url_of(run.id, "checkpoint", note_seq, "markdown")
        original = Value(url, [], values.bounded(decoded(bytes(markdown))))
    if state_seq:
        stored = run.checkpoints.values_list(start_of("state")).get(seq=state_seq)[0]
        start = chunks.unpack(run.id, stored, most_pieces=LONGEST_READ // chunks.SMALLEST + 2)
        state = values.start_shown(start, values.url_of(run.id, "checkpoint", state_seq, "state"))
    else:
        start = Payload.objects.values_list(start_of("state")).get(run=run)[0]
        state = values.start_shown(start, values.url_of(run.id, "run", 0, "state"))
    return Knowledge(note_seq, note, state_seq, state, original)


def knowledge_at(run: Run, seq: int) -> Knowledge:
    return knowledge(run, *progress.holders(progress.known_at(run, seq)))
