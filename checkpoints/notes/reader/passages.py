"""Sorting what lies under one heading, by its labels, boxes and status cells."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from checkpoints.notes.reader import evidence, headings, places, signs, tables
from checkpoints.notes.reader.blocks import Block, blocks_of
from checkpoints.notes.reader.draft import LISTS, Draft, Place
from checkpoints.notes.reader.headings import Meaning

DEEPEST = 3
LONGEST_LABEL = 5
# "Status", "Date" or "Warning" inside a section is about that section, and not about the run.
_ANYWHERE = (LISTS - {"facts", "access", "agents"}) | {"rollback", "other", "checks"}
# Alone on its line, a label for one of these counts too.
_AS_HEADING = ("facts", "plan")
# These wordings are about the run wherever they stand.
_OF_THE_RUN = re.compile(
    r"update|generated|freshness|paused|stopped|where we|working on|^now$|re-derive|next agent"
    r"|current (?:focus|task|position|phase)|key facts",
    re.I,
)
# An item's label is mostly its topic. These two are worth leaving the item's field for.
_ON_ANY_ITEM = frozenset({"next", "blocked"})
_OPEN = ("next", "blocked")
_DENIAL = re.compile(r"\W{0,4}(?:no|not yet|false)\W{0,4}$", re.IGNORECASE)
_INNER_SIGN = re.compile(r"\n *+(?:[-*+]|\d+[.)]) ++(?:\[[ xX]\]|✅|\W{0,2}(?i:next)\b)")


class Sorter:
    def __init__(self, draft: Draft, *, is_message: bool) -> None:
        self.draft, self.is_message = draft, is_message

    def place_for(self, meaning: Meaning, name: str, parent: Place) -> Place:
        if meaning.role == "state" and meaning.exact and self.is_message:
            meaning = replace(meaning, role="last")
        return places.named(meaning.role, name, parent)

    def suits(self, role: str, value: str) -> bool:
        """Whether a value is of the sort that its label promises."""
        if role == "written_at":
            is_date = not self.draft.written_at and signs.DATE.search(value)
            return bool(is_date) or signs.says_nothing(value)
        if role == "kind":
            kind = signs.kind_of(value)
            return kind is not None and self.draft.kind in (None, kind)
        if places.field_of(role) in ("done", "in_flight") and _DENIAL.match(value):
            return False
        # "Completed: 2" is a count and "Completed: 2026-01-05" a date.
        is_figure = not any(map(str.isalpha, value)) or signs.is_date(value)
        return role not in (*places.MIXED, "plan") and not is_figure and value != "null"

    def sort(self, blocks: Iterable[Block], section: Place, depth: int = 0) -> None:
        _Section(self, section, depth).sort(blocks)


class _Section:
    def __init__(self, sorter: Sorter, section: Place, depth: int) -> None:
        self.sorter, self.draft, self.section, self.depth = sorter, sorter.draft, section, depth
        # A label alone on its line holds until the next one.
        self.place = section
        self.is_fresh = False
        # A label with a value holds for the rest of its paragraph and a list right below.
        self.inline: Place | None = None
        self.intro = ""

    def sort(self, blocks: Iterable[Block]) -> None:
        for is_list, run in groupby(blocks, lambda block: block.type == "item"):
            if is_list:
                self._list(list(run))
                continue
            for block in run:
                if block.type == "rule":
                    continue
                if block.type == "paragraph":
                    self.inline, self.intro = None, block.text
                    self._paragraph(block.text)
                    # "Files: a.py, b.py" is whole, and the list below it is something else.
                    if self.inline and self.inline.field == "files" and block.text[-1] != ":":
                        self.inline = None
                    continue
                store = self.draft.keep if block.type == "quoted" else self.draft.put
                place = self.inline or self.place
                is_output = place.is_checks and evidence.are_outcomes([block.text])
                store(place.to("facts") if is_output else place, block.text)
                self.is_fresh = False

    def _list(self, items: list[Block]) -> None:
        first, texts = self.inline or self.place, [item.text for item in items]
        shown = evidence.fields_of(texts, first, self.section.heading, self.intro)
        for item, field in zip(items, shown, strict=True):
            place, self.is_fresh = self.inline or self.place, False
            self._item(item, place, field if place.is_unsorted or place.is_checks else None)

    def _paragraph(self, text: str) -> None:
        lines = text.split("\n")
        ruled = len(lines) > 1 and tables.is_rule(lines[1])
        for is_table, run in groupby(
            lines, lambda line: line.lstrip().startswith("|") or (ruled and "|" in line)
        ):
            if is_table:
                self._table(list(run), self.inline or self.place)
            else:
                self._prose([part for line in run for part in _side_by_side(line)])

    def _prose(self, lines: list[str]) -> None:
        passage: list[str] = []
        for line in lines:
            label, mark = signs.label_of(line), signs.mark_of(line.strip())
            if label or mark or line.startswith("• "):
                self._end(passage)
            if not label:
                passage.append(line)
            elif not label.value:
                self._bare_label(label.name, line.strip())
            elif found := self._labelled(label, self.section, on_item=False):
                self.inline, value = found
                passage.append(value)
                if self.inline.role in ("written_at", "kind"):
                    self._end(passage)
                    self.inline = None
            else:
                self.inline = None
                passage.append(line)
        self._end(passage)

    def _end(self, passage: list[str]) -> None:
        if not passage:
            return
        text, place = "\n".join(passage).strip(), self.inline or self.place
        if text.endswith(":") and "\n" not in text:
            self.draft.lead(place, text)
        elif self.inline:
            self._value(place, text)
        else:
            # Lines that open with ticks are a list without its dashes.
            mark = signs.mark_of(text) if not place.field or not text[:1].isascii() else None
            mark = mark or evidence.field_of_prose(text, place)
            self.draft.put(self._marked(place, mark, text), text)
        passage.clear()
        self.is_fresh = False

    def _value(self, place: Place, text: str) -> None:
        names = text.split(", ")
        is_names = place.field == "files" and not any(" " in name for name in names)
        for value in names if is_names else [text]:
            self.draft.put(place, value)

    def _bare_label(self, name: str, line: str) -> None:
        self.inline = None
        # A line in bold stands for a heading, where a long plain one is a sentence.
        is_short = headings.length(name) <= LONGEST_LABEL * (2 if "**" in line else 1)
        is_sentence = line.rstrip("*_ ").endswith((".", "!", "。"))
        meaning = headings.meaning(name, loosely=is_short and not is_sentence)
        if meaning and places.is_part(meaning, name, self.section):
            meaning = None
        if meaning and (_counts(meaning.role, name, self.section) or meaning.role in _AS_HEADING):
            self.draft.end_lead()
            self.place = self.sorter.place_for(meaning, name, self.section)
            if meaning.aside:
                self.draft.lead(self.place, meaning.aside)
        elif self.section.field in _OPEN and evidence.settles(name):
            self.place = self.section.to("done")
            self.draft.lead(self.place, line)
        else:
            is_settled = self.place.field == "done" and self.section.field in _OPEN
            if (is_short or is_settled) and not self.is_fresh:
                self.place = self.section
            self.draft.lead(self.place, line)
        self.is_fresh = True

    def _labelled(
        self, label: signs.Label, within: Place, *, on_item: bool
    ) -> tuple[Place, str] | None:
        """Where a label sends its value, unless it is only a topic."""
        is_short = headings.length(label.name) <= LONGEST_LABEL
        is_heading = within.loose and not (label.value and within.field)
        is_next = label.name.lower().startswith("next ") and (within.loose or not on_item)
        loosely = is_short and (is_heading or is_next)
        if not (meaning := headings.meaning(label.name, loosely=loosely)):
            return None
        if meaning.role == "last" and (date := signs.DATE.search(label.value)):
            meaning = replace(meaning, role="written_at")
            # "Last activity: 2026-04-02, dug the beds" dates the note and tells of the work.
            tells = len(label.value.replace(date[0], "").split()) > 2
            if tells and within.loose and not within.outdated:
                self.draft.written_at = self.draft.written_at or date[0]
                place = replace(within.to("now"), role="written_at")
                return place, f"{label.name}: {label.value}"
        role, value = meaning.role, label.value
        # A footer's date is the note's, whatever section it falls in.
        if role != "written_at" and places.is_part(meaning, label.name, within):
            return None
        # "Tests completed: 2 of 9" is too little to call anything done.
        is_guess = value and not meaning.exact and places.field_of(role) == "done"
        if is_guess and not evidence.is_report(value):
            return None
        # "Done means: the gate shuts" is a part of the goal.
        if within.field == "goal" and role == "other":
            return None
        if on_item and not within.loose and (within.field or within.sealed):
            counts = role in _ON_ANY_ITEM and role != within.field
        else:
            is_first_goal = role == "goal" and not self.draft.has("goal")
            is_told = within.is_unsorted and (is_first_goal or role == "facts")
            counts = is_told or _counts(role, label.name, within)
        if not counts or (value and not self.sorter.suits(role, value)):
            return None
        place = self.sorter.place_for(meaning, label.name, within)
        return place, f"({meaning.aside}) {value}" if meaning.aside else value

    def _item(self, item: Block, place: Place, shown: str | None) -> None:
        first, _, rest = item.text.partition("\n")
        may_descend = self.depth < DEEPEST
        label = signs.label_of(first)
        if label and not label.value and not rest and self.place is not self.section:
            place = self.section
        found = self._labelled(label, place, on_item=True) if label else None
        if found and label and not label.value and found[1]:
            # What the label says beyond its field's name.
            self.draft.lead(found[0], found[1].strip()[1:-1])
            found = found[0], ""
        if found and not found[1] and not rest:
            # Its items follow as its siblings.
            self.place, self.inline = replace(found[0], loose=place.loose), None
        elif found and rest and may_descend:
            self._descend(f"{found[1]}\n{rest}", found[0])
        elif found:
            self._value(found[0], f"{found[1]}\n{rest}".strip())
        elif first.startswith("```") and may_descend:
            self._descend(item.text, place)
        elif (mark := signs.mark_of(first)) or not (may_descend and _holds_more(place, item)):
            target = self._marked(place, mark or shown, first)
            box = signs.BOX.match(item.text) if mark and target.field == mark else None
            self.draft.put(target, item.text[box.end() :] if box else item.text, item.marker)
        else:
            self.draft.lead(place, first)
            self._descend(rest, place)

    def _descend(self, text: str, place: Place) -> None:
        self.sorter.sort(blocks_of(text), place, self.depth + 1)

    def _table(self, lines: list[str], place: Place) -> None:
        rows = list(tables.rows_of(lines))
        is_of_files = place.is_unsorted and tables.lists_files(lines)
        within = place.to("files") if is_of_files else place
        is_marked = any(row.status for row in rows)
        if place.is_checks and not is_marked and evidence.are_outcomes(lines[2:]):
            within = place.to("facts")
        sorted_rows = [self._row(row, within) for row in rows]
        if place.field in LISTS or any(target.field != place.field for target, _ in sorted_rows):
            for target, text in sorted_rows:
                self.draft.put(target, text, "-")
        else:
            self.draft.put(place, "\n".join(lines))
        self.is_fresh = False

    def _row(self, row: tables.Row, place: Place) -> tuple[Place, str]:
        if len(row.cells) == 2 and place.loose and not row.status:
            label = signs.Label(*row.cells)
            if found := self._labelled(label, place, on_item=True):
                return found
        text = " — ".join(row.cells)
        # A log may be a table, with a row for each day.
        is_entry = place.is_log and place.is_unsorted and signs.DATE.match(text)
        status = row.status or ("done" if is_entry and evidence.is_report(text) else None)
        return places.marked(place, status), text

    def _marked(self, place: Place, mark: str | None, text: str) -> Place:
        is_tick = text.startswith(tuple(signs.TICKS))
        is_criterion = place.role == "other"
        if is_tick and (is_criterion or evidence.is_promise(self.section.heading, self.intro)):
            return place
        return places.marked(place, mark)


def _counts(role: str, name: str, within: Place) -> bool:
    is_of_the_run = role in ("now", "facts", "written_at") and _OF_THE_RUN.search(name)
    is_list = role not in ("plan", "last") and places.field_of(role) in _ANYWHERE
    return within.loose or is_list or bool(is_of_the_run)


def _holds_more(place: Place, item: Block) -> bool:
    """Whether an item only groups others, which have boxes or labels of their own."""
    is_open = place.loose or place.is_unsorted
    return is_open and _INNER_SIGN.search(item.text) is not None


def _side_by_side(line: str) -> list[str]:
    return re.split(r" [|·•] (?=\*\*)", line) if line.lstrip("> ").startswith("**") else [line]
