"""Where the reader puts each passage of a labelled note. See docs/reference/notes.md."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from checkpoints.notes.reader import read
from checkpoints.notes.reader.signs import DATE
from checkpoints.schemas import Note

_LABEL = re.compile(r"^«([\w|?]+)»", re.MULTILINE)
_WORD = re.compile(r"[^\W_]+")
_FENCE = re.compile(r"\s*(?:```|~~~)")


@dataclass(frozen=True)
class Passage:
    line: int
    text: str
    labels: frozenset[str]
    # A heading, a label or a mark tells its field, and not only its meaning.
    is_signposted: bool
    # More than one where the same words stand in several places.
    found_in: frozenset[str]

    @property
    def is_right(self) -> bool:
        return bool(self.labels & self.found_in)


def unlabelled(labelled: str) -> str:
    return _LABEL.sub("", labelled)


def passages_of(labelled: str) -> Iterator[Passage]:
    labelled = labelled.replace("\r\n", "\n")
    text = unlabelled(labelled)
    note, lines = read(text).note, text.split("\n")
    fields = {name: _flat(value) for name, value in note.items()}
    for at, line in enumerate(labelled.split("\n")):
        if not (label := _LABEL.match(line)):
            continue
        labels = frozenset(label[1].replace("?", "").split("|"))
        if unknown := labels - set(Note.model_fields):
            raise ValueError(f"line {at + 1}: a note has no field {', '.join(sorted(unknown))}")
        own = _telling_line(lines[at : at + 4])
        # The field holds one date, which a note may give several times.
        if "written_at" in labels and _gives_day(own, note.get("written_at")):
            found_in = frozenset({"written_at"})
        else:
            found_in = _holders(_flat(own).split(), fields)
        yield Passage(at + 1, own, labels, "?" not in label[1], found_in)


def _telling_line(lines: list[str]) -> str:
    """Not a fence's own line or a field's bare name, which are the same wherever they go."""
    for line in lines:
        is_name = line.rstrip("*|> ").endswith(":") and len(line.split()) < 5
        if _WORD.search(line) and not _FENCE.match(line) and not is_name:
            return line
    return lines[0]


def _gives_day(line: str, written_at: str | None) -> bool:
    date = DATE.search(line)
    return bool(date and written_at and date[0][:10] == written_at[:10])


def _flat(value: object) -> str:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    text = " ".join(value) if isinstance(value, list) else str(value)
    return f" {' '.join(_WORD.findall(text))} "


def _holders(words: list[str], fields: dict[str, str]) -> frozenset[str]:
    """The fields that hold most of a line's end. Its start may be a label, which is not kept."""
    for start in range(len(words)):
        ending = f" {' '.join(words[start:])} "
        if holders := frozenset(name for name, text in fields.items() if ending in text):
            return holders
    return frozenset()
