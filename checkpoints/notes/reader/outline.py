"""Following a note's headings, to know where the text under each belongs."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from checkpoints.common.text import storable
from checkpoints.notes.reader import evidence, headings, places, signs
from checkpoints.notes.reader.blocks import Block
from checkpoints.notes.reader.draft import LISTS, Place
from checkpoints.notes.reader.headings import Meaning
from checkpoints.notes.reader.passages import Sorter

# A handoff writes each of `other`'s headings after this word, as a JSON string.
OTHER = "Other: "
TOP = Place(loose=True)
_DIVIDER = re.compile(r": |\uff1a| [—\u2013|-] |—")
_STATE_TITLE = re.compile(r"\W{0,4}STATE(?:\.md)? ?[—\u2013:-] ?(.+)")
_KIND_TITLE = re.compile(r"(milestone|periodic|pre.?risk|quick) checkpoint", re.IGNORECASE)
_STEP = re.compile(r"\W{0,4}\w{1,12} \d(?!\d{3})")
# An entry of a log that has no full date.
_SITTING = re.compile(
    rf"\W{{0,4}}(?:session|sess[aã]o|sesi[oó]n|iteration|round|checkpoint|cp|{signs.MONTH}) ?#?\d",
    re.I,
)
_HANDOFF = re.compile(r"session|hand.?o|start here|continue|resume", re.IGNORECASE)
LONGEST_NAME = 7
_HEADINGS = Place("Headings")
_TAG_LEVEL = 0
_STAGES = ("done", "in_flight", "next")


@dataclass(frozen=True)
class _Frame:
    level: int
    place: Place
    # A title, a log entry or a wrapper does not claim the unknown headings below it.
    claims: bool


class Outline:
    def __init__(self, sorter: Sorter, blocks: list[Block]) -> None:
        self.sorter, self.draft = sorter, sorter.draft
        self.blocks, self.footer = _body_and_footer(blocks)
        self.frames = [_Frame(-1, TOP, claims=False)]
        self.open_tags: list[int] = []
        self.heading_date: str | None = None
        found = [block for block in blocks if block.type == "heading"]
        # A step or a subsection may give its status on its first line.
        self.statuses = {
            id(block): signs.opening_status(below.text)
            for block, below in pairwise(self.blocks)
            if block.type == "heading" and (block.level > 2 or _STEP.match(block.text))
        }
        self.title = found[0] if found and found[0].level == 1 else None
        self.title_is_alone = sum(block.level == 1 for block in found) == 1
        self.newest = _newest_entry([block for block in found if self._is_entry(block)])

    def follow(self) -> None:
        structure = ("heading", "open_tag", "close_tag")
        for is_structure, run in groupby(self.blocks, lambda block: block.type in structure):
            if not is_structure:
                self.sorter.sort(run, self.frames[-1].place)
                continue
            for block in run:
                self.draft.end_lead()
                self._enter(block)
        self.draft.end_lead()
        self.sorter.sort(self.footer, TOP)
        self.draft.written_at = self.draft.written_at or self.heading_date

    def _enter(self, block: Block) -> None:
        if block.type == "close_tag":
            if self.open_tags:
                del self.frames[self.open_tags.pop() :]
            if not headings.meaning(block.text):
                self.draft.open(Place(block.text))
            return
        if block.type == "open_tag":
            self.open_tags.append(len(self.frames))
        else:
            while self.frames[-1].level >= block.level:
                self.frames.pop()
        level = _TAG_LEVEL if block.type == "open_tag" else block.level
        place, claims = self._title(block) if block is self.title else self._section(block)
        self.frames.append(_Frame(level, place, claims))

    def _is_entry(self, block: Block) -> bool:
        """A heading of a log: a date, and no field's name."""
        if block is self.title and self.title_is_alone:
            return False
        text = block.text[: headings.LONGEST]
        date = signs.DATE.search(text)
        meaning = date and headings.meaning(_DIVIDER.split(text)[0], loosely=date.start() > 3)
        return bool(date) and (not meaning or meaning.role in (*places.MIXED, "last"))

    def _title(self, block: Block) -> tuple[Place, bool]:
        text = block.text
        if kind := _KIND_TITLE.search(text):
            self.draft.kind = self.draft.kind or signs.kind_of(kind[1])
        if self._is_entry(block):
            return self._section(block)
        if date := signs.DATE.search(text):
            self.heading_date = date[0]
        rest = text.replace(date[0], "", 1).strip(" :—\u2013-()") if date else text
        if (state := _STATE_TITLE.fullmatch(text)) and rest != "STATE":
            self.draft.put(TOP.to("goal"), state[1])
            return TOP, False
        meaning = headings.meaning(_DIVIDER.split(rest)[0])
        if meaning and meaning.role not in ("state", "plan", *places.MIXED):
            if not self.title_is_alone or meaning.role == "goal":
                return self._section(block)[0], not self.title_is_alone
            if meaning.role in (*LISTS, "changes", "problems"):
                # "Next session" names a whole handoff, where "To do" names a list.
                return self._section(block)[0], not _HANDOFF.search(text)
        if not meaning or meaning.aside or _DIVIDER.search(rest):
            place = replace(TOP, heading=text or TOP.heading)
            self.draft.open(place)
            return place, False
        return TOP, False

    def _section(self, block: Block) -> tuple[Place, bool]:
        text, parent = block.text, self.frames[-1]
        if text.startswith(OTHER + '"'):
            with suppress(ValueError):
                place = Place(storable(json.loads(text.removeprefix(OTHER))), sealed=True)
                self.draft.open(place)
                return place, True
        is_firm = parent.claims and places.is_firm(parent.place)
        # Under Now, "Pump (fitted 2026-04-02)" is a part, and no entry of a log.
        is_dated_part = parent.claims and parent.place.field and "(" in text
        if not is_firm and not is_dated_part and self._is_entry(block):
            place = self._entry(block, parent.place)
            return place, place.field is not None
        mark = signs.heading_mark(text) or self.statuses.get(id(block))
        name, *value = _DIVIDER.split(text, maxsplit=1)
        meaning = None if signs.BOX.match(text) else headings.meaning(name)
        if meaning is None and not signs.BOX.match(text):
            name, value = text, []
            is_listed = is_firm or (parent.claims and parent.place.field in _STAGES)
            meaning = _loose_meaning(text, is_listed=is_listed)
        # In "Wave 2: Project rules ✅" the status outranks a field's word.
        if mark and meaning and meaning.role in places.OF_A_STEP and _STEP.match(text):
            meaning = None
        if meaning and parent.claims and places.is_part(meaning, name, parent.place):
            meaning = None
        if meaning:
            place = self.sorter.place_for(meaning, name.strip("*: "), parent.place)
            # A short heading only names its field. A longer or a lower one tells of the work.
            tells = meaning.exact or is_firm or len(text.split()) > LONGEST_NAME
            self._carry(place, meaning.aside, tells=tells)
            self.draft.put(place, "".join(value))
            # Comments that were pasted without a fence look like `# Purpose: a long line`.
            return place, meaning.role not in places.MIXED and not (block.level == 1 and value)
        if mark and not parent.place.sealed and (not is_firm or parent.place.field in _STAGES):
            place = parent.place.to(mark)
        elif (parent.claims and not _is_aside(text, parent.place)) or parent.place.outdated:
            place = parent.place
        else:
            is_log = parent.place.is_log or bool(_SITTING.match(text))
            place = Place(text or TOP.heading, loose=block.level == 1, role="log" if is_log else "")
            self.draft.open(place)
            return place, True
        self.draft.lead(place, text)
        return place, True

    def _carry(self, place: Place, aside: str, *, tells: bool) -> None:
        """Keep what a recognised heading says beyond its field's name."""
        if place.field == "now" and signs.DATE.fullmatch(aside):
            self.heading_date = self.heading_date or aside
        if place.field is None and place.heading == aside:
            self.draft.open(place)
        elif aside and tells and place.field in LISTS:
            self.draft.lead(place, aside)
        elif aside:
            self.draft.keep(_HEADINGS, aside, "-")

    def _entry(self, block: Block, parent: Place) -> Place:
        is_current = block is self.newest
        if is_current and (date := signs.DATE.search(block.text)):
            self.heading_date = self.heading_date or date[0]
        # A dated part of the newest entry is as current as the entry.
        inside = self.newest is not None and block.level > self.newest.level
        outdated = parent.outdated or not (is_current or inside)
        place = Place(block.text, loose=True, outdated=outdated, role="log")
        self.draft.open(place)
        said = headings.meaning(signs.DATE.sub(" ", block.text), loosely=True)
        says = (signs.heading_mark(block.text), said and said.role)
        # A "Session summary" also tells of what is still open.
        is_done = "last" in says or ("done" in says and evidence.is_report(block.text))
        return replace(place, field="done") if is_done else place


def _loose_meaning(heading: str, *, is_listed: bool) -> Meaning | None:
    """One of a field's words is not enough in the name of an item or of a step."""
    meaning = headings.meaning(heading, loosely=True)
    if not meaning or meaning.exact or meaning.is_plain or headings.is_of_this_sitting(heading):
        return meaning
    # "Fix the failed upload" under Next is a thing to do, and no dead end.
    if is_listed and (len(heading.split()) > 4 or re.match(r"\W*\d", heading)):
        return None
    step = _STEP.match(heading)
    if step and meaning.role in places.OF_A_STEP and not headings.meaning(heading[step.end() :]):
        return None
    return meaning


def _is_aside(heading: str, parent: Place) -> bool:
    """Under "Last session" or "Status", a "Tech stack" is neither work done nor where it stands."""
    return parent.field in ("done", "now") and parent.loose and headings.is_reference(heading)


def _body_and_footer(blocks: list[Block]) -> tuple[list[Block], list[Block]]:
    """Bold or italic lines after the last rule sign off the note, and not its last section."""
    rule = max((at for at, block in enumerate(blocks) if block.type == "rule"), default=len(blocks))
    footer = blocks[rule + 1 :]
    is_emphasised = all(block.type == "paragraph" and block.text[:1] in "*_" for block in footer)
    if not footer or not is_emphasised or blocks[rule - 1].type == "heading":
        rule, footer = len(blocks), []
    return [block for block in blocks[:rule] if block.type != "rule"], footer


def _newest_entry(entries: list[Block]) -> Block | None:
    """Logs grow at either end. Where the dates cannot tell which, the top is taken as newest."""
    top = min((entry.level for entry in entries), default=0)
    entries = [entry for entry in entries if entry.level == top]
    if not entries:
        return None
    days = [signs.day_of(entry.text) for entry in entries]
    order = range(len(days))
    return entries[max(reversed(order) if days[0] < days[-1] else order, key=days.__getitem__)]
