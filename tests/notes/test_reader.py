import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoints.common.text import decoded
from checkpoints.notes.reader import headings, read
from checkpoints.notes.reader.synonyms import SYNONYMS
from checkpoints.schemas import Note

pytestmark = pytest.mark.one_pass


def test_each_sample_lands_in_its_fields(sample):
    expected = json.loads(sample.with_suffix(".expect.json").read_bytes())
    reading = read(decoded(sample.read_bytes()))
    found = {**reading.note, "kind": reading.kind}
    for field, passages in expected.pop("absent").items():
        assert [text for text in passages if text in str(found.get(field))] == [], field
    for field, passages in expected.items():
        assert [text for text in passages if text not in str(found.get(field))] == [], field


@pytest.mark.parametrize(
    ("heading", "role"),
    [
        ("🚀 6. What\u2019s Next (in order):", "next"),
        ("What Is Not Implemented Yet", "next"),
        ("Not Yet Done", "next"),
        ("Goal Achieved", "done"),
        ("Key Architecture Decisions", "decisions"),
        ("Open decisions", "other"),
        ("Verification Goals", "other"),
        ("Git Status", "other"),
        ("Notes for the next agent", "facts"),
        ("Files Created/Modified", "files"),
        ("PROXIMOS PASSOS", "next"),
        ("Kritik Teknik Kararlar", "decisions"),
        ("三、下一步计划", "next"),
        ("Not fully implemented", "next"),
        ("Once completed", None),
        ("Current Schema", None),
        ("Rollback Complete", "done"),
        ("Fence work remaining", "next"),
        ("Sensible next experiments", "next"),
        ("Greenhouse risks", "facts"),
        ("Layout / file map", "files"),
        ("Tarefas implementadas ontem", "done"),
        ("Tareas pendientes del huerto", "next"),
        ("Следующая грядка", "next"),
        ("Seuraavaksi tehtävät (Next steps)", "next"),
        ("Suggested fixes", "next"),
        ("Proposed schema changes", "next"),
        ("Ainda não implementado", "next"),
        ("Almost done", "in_flight"),
        ("Fixed constraints", "facts"),
        ("Done and remaining", "mixed"),
        ("How watering is implemented", None),
        ("Breaking changes", None),
        ("Fixed point maths", None),
        ("Upgrade to Next.js 15", None),
        ("Completion criteria", "other"),
        ("완료 기준", "other"),
        ("完了条件", "other"),
        ("Decisiones pendientes", "other"),
        ("What will be done next", "next"),
        ("Blocking constraints", "facts"),
        ("Required reading", "files"),
        ("Manual test checklist for the gate", "checks"),
        ("Practical limits of the pump", "facts"),
        ("Things to remember before a frost", "facts"),
        ("Definition of done for the shed", "other"),
        ("Files renamed this round", "files"),
        ("Summary of remaining chores", "next"),
        ("Obstacles / gate questions", "blocked"),
        ("Working with clay", None),
        ("Fence (decided with Sam)", "decisions"),
        ("Gate: planned, not yet built", "next"),
        ("Old bugs (fixed)", "done"),
        ("Objective accomplished", "done"),
        ("Built but never tried", "in_flight"),
        ("How each leak was fixed", "done"),
        ("To publish changes", None),
        ("Possible improvements", "next"),
        ("Current harvest", "now"),
        ("Current pump issues", "problems"),
        ("Important soil quirks", "facts"),
        ("Important pump commands", None),
        ("What the allotment is", "goal"),
        ("Where the harvest stands", "now"),
        ("Where the seed lists live", "files"),
        ("Known drainage issue", "blocked"),
        ("Built-in sprinklers", None),
        ("Bugs corregidos esta sesión", "done"),
        ("Pump mechanics (do not touch the valve)", "facts"),
        ("Testing completed", "done"),
        ("Evidence files", "files"),
        ("How to prune an apple", "other"),
        ("How to resume the pruning", "next"),
        ("Keyingi qadamlar", "next"),
        ("สถานะของสวน", "now"),
    ],
)
def test_a_heading_is_known_by_its_words(heading, role):
    meaning = headings.meaning(heading, loosely=True)
    assert (meaning and meaning.role) == role


def test_no_wording_belongs_to_two_fields():
    for role, entries in SYNONYMS.items():
        found = {
            wording: headings.meaning(wording.replace(" … ", " peas "), loosely=" … " in wording)
            for wording in headings.wordings(entries)
        }
        assert [wording for wording, meaning in found.items() if meaning.role != role] == []


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("", {}),
        ("Just a thought.", {"other": {"Notes": "Just a thought."}}),
        ("## Blockers\nNo active blockers.", {"blocked": []}),
        ("## Blockers\n- None of the keys work", {"blocked": ["None of the keys work"]}),
        ("Done:\n- dig\nNext:\n- plant", {"done": ["dig"], "next": ["plant"]}),
        ("- Done:\n- dig\n- Next:\n- plant", {"done": ["dig"], "next": ["plant"]}),
        ("## Final Status: READY", {"now": "READY"}),
        ("## Done\n- dig\n\n**Next**: plant\n---", {"done": ["dig"], "next": ["plant"]}),
        ("## Done\n- **Files**: sorted", {"done": ["**Files**: sorted"]}),
        ("## Done (not deployed)\n- dig", {"done": ["not deployed: dig"]}),
        ("## Done\n- [x] dig\n  - [ ] rake", {"done": ["dig"], "next": ["rake"]}),
        ("## Done\n### [ ] Rake\n- beds", {"next": ["[ ] Rake: beds"]}),
        ("## Next\n- [x] dig\n- plant", {"done": ["dig"], "next": ["plant"]}),
        ("## Facts\n[feed]: /feeds/1", {"facts": ["[feed]: /feeds/1"]}),
        ("## Files\n| A |\n|---|\n| a.py | spare |", {"files": ["a.py — spare"]}),
        ("```markdown\n## Next\n- plant\n```", {"next": ["plant"]}),
        ("---\nnext:\n  - plant\n---\n", {"next": ["plant"]}),
        ("<!-- open\n\n## Next\n- plant", {"next": ["plant"], "other": {"Notes": "<!-- open"}}),
        ("##\xa0Next\n-\xa0plant\xa0peas", {"next": ["plant peas"]}),
        ("## Beds done\n- peas", {"done": ["peas"], "other": {"Headings": "Beds done"}}),
        ("\x1b[1;32m## Next\x1b[0m\n- plant", {"next": ["plant"]}),
        ("## \x1b[1mDone\x1b[m\n- \x1b[31m[ ]\x1b[m rake", {"next": ["rake"]}),
        ("## Done\n### Watering rules\n- timer", {"done": ["Watering rules: timer"]}),
        ("## Last session\n- dug", {"done": ["dug"]}),
        ("Last session: 2026-04-03", {"written_at": "2026-04-03"}),
        ("Next step — rake: gently", {"next": ["rake: gently"]}),
        ("Done — or so we hope", {"other": {"Notes": "Done — or so we hope"}}),
        ("- Shed blockers:\n  - no key", {"blocked": ["Shed blockers: no key"]}),
        ("| Path | Use |\n|-|-|\n| a.py | spare |", {"files": ["a.py — spare"]}),
        ("Merged: no", {"other": {"Notes": "Merged: no"}}),
        ("## Changes (planned)\n- rake", {"next": ["planned: rake"]}),
        ("## Next\n| A | Status |\n|-|-|\n| Gate | Changes |", {"next": ["Gate — Changes"]}),
        ("## Notes\n- clay soil", {"facts": ["clay soil"]}),
        ("Fecha: 3 de abril de 2026", {"written_at": "3 de abril de 2026"}),
        ("| A | Estado |\n|-|-|\n| Riego | Pendiente |", {"next": ["Riego — Pendiente"]}),
        ("**Limits.** Clay soil.", {"facts": ["Clay soil."]}),
        ("- 2026-04-03 [USER] Goal: dig", {"goal": "2026-04-03 [USER] dig"}),
        ("---\nissues:\n  - no key\n---\n", {"blocked": ["no key"]}),
        ("## Next\n- dig\n\n---\n*By Sam*", {"next": ["dig"], "other": {"Notes": "*By Sam*"}}),
        ("## Next\n- dig\n\n---\nThen rake.", {"next": ["dig", "Then rake."]}),
        (
            "## Now\nLast activity: 2026-04-03, dug two beds",
            {"now": "Last activity: 2026-04-03, dug two beds", "written_at": "2026-04-03"},
        ),
        ("Done: 2026-04-03, 09:30 BST", {"other": {"Notes": "Done: 2026-04-03, 09:30 BST"}}),
        ("Updated: 03-04-2026", {"written_at": "03-04-2026"}),
        ("Aktualizováno: 3. 4. 2026", {"written_at": "3. 4. 2026"}),
        (
            "Last activity: 2026-04-03, dug two beds",
            {"now": "Last activity: 2026-04-03, dug two beds", "written_at": "2026-04-03"},
        ),
        ("Goal: a\x00\ud800", {"goal": "a\ufffd\ufffd"}),
    ],
)
def test_shapes(text, note):
    assert read(text).note == note


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("## Shed\n- `shed/door.py` — hinges\n- peas.md", "files"),
        ("## Shed\n- Node.js\n- peas.example.org", "other"),
        ("## File structure\n- shed/door.py\n- shed/peas.py", "other"),
        ("## Shed\n- Built a door\n- Moved the peas", "done"),
        ("## Shed\n- Built a door\n- Moved the rake\n- Sow peas", "other"),
        ("## Shed\n- Built a door\n- Wired a lamp\n- Moved peas, but not all", "other"),
        ("## Shed\n- Built a door\n- Moved the rake\n  - [ ] peas", "next"),
        ("## Shed\n- Fixed width\n- Green\n- Built for peas\n- Small\n- Dry", "other"),
        ("## Expected outcome\n- Built a door\n- Moved the peas", "other"),
        ("## Shed\nBy May we should have:\n- Built a door\n- Moved the peas", "other"),
        ("## Next\n- Updated labels\n- Updated peas", "next"),
        ("## Bed 2 ✅ COMPLETE & CHECKED\n- peas", "done"),
        ("## Bed 2 IN PROGRESS\n- peas", "in_flight"),
        ("## Bed 2 NOT COMPLETE\n- peas", "next"),
        ("## Bed 2: Watering rules ✅\n- peas", "done"),
        ("## Blockers\n### Open\n- peas", "blocked"),
        ("## Bed 2: Where we are\npeas", "now"),
        ("## Accumulated Context\n### Soil\n- peas", "facts"),
        ("## Done\n- dig\n\n**Stopped at**: peas", "now"),
        ("## Done\n- dig\n\n**Status**: peas", "done"),
        ("## Done\n- dig\n\n**Next useful job**: peas", "next"),
        ("## Done\n- **Next page button**: peas", "done"),
        ("**Completed this session:** peas", "done"),
        ("| Bed | Status |\n|-|-|\n| peas | Verified complete |", "done"),
        ("| Bed | Status |\n|-|-|\n| peas | ✅ 40% |", "in_flight"),
        ("| Bed | Status |\n|-|-|\n| peas | Not watered yet |", "next"),
        ("## Shed\n- Built a door\n- Painted the roof\n- Wired a lamp\n- Room for peas", "done"),
        ("## Shed\n- **Door**: replaced hinges\n- **Floor**: moved peas", "done"),
        ("## Shed\nAdded last week:\n- a rack for peas", "done"),
        ("## Shed\n- Add a lock\n- Move the peas", "next"),
        ("## Shed setup\n- Add a lock\n- Move the peas", "other"),
        ("## Shed\n- Never leave it open\n- Always cover the peas", "facts"),
        ("## Shed\n⚠️ Mice eat the peas.", "facts"),
        ("## Shed\nExpected:\n- ✅ dry peas", "other"),
        ("## Session 4\n- The gate now shuts\n- Netting over the peas", "done"),
        ("## Session 4\n- The gate now shuts\n- The peas still need netting", "other"),
        ("## 2026-04-03\n- Fixed the gate\n- Crop: peas", "other"),
        ("## Roadmap\n- peas", "next"),
        ("## Roadmap\n### Bed 2\n**Status:** Complete\n- peas", "done"),
        ("## Roadmap\n### Bed 2\n**Status:** Done once it rains\n- peas", "next"),
        ("## Bug fixes\n- peas", "done"),
        ("## Next\n### Bug fixes\n- peas", "next"),
        ("## Done\n### Pump issues\n- peas", "done"),
        ("## Done\n### Testing\n- peas", "done"),
        ("## Done\n### Docs\n- peas", "done"),
        ("## Done\n### Context for next session\n- peas", "facts"),
        ("## Files\n### Added\n- peas", "files"),
        ("## Files\n**Updated:**\n- peas", "files"),
        ("## ✅ Checks before sowing\n- peas", "other"),
        ("## Next\n1. (hecho) peas", "done"),
        ("## Next\n- ~~peas~~ done", "done"),
        ("## Next\n✅ peas", "done"),
        ("## Blockers\n- [x] no peas", "done"),
        ("## Now\n- **Task**: peas", "now"),
        ("**Bed status:** peas", "now"),
        ("# STATE.md\n# Allotment\n**Current phase:** peas", "now"),
        ("## Verification\n- 12 soil tests passed\n- peas: pH 6.5", "facts"),
        ("## Verification\nAll peas passed.", "facts"),
        ("## Verification\n| Bed | Result |\n|-|-|\n| peas | pass |", "facts"),
        ("## Verification\n```\n12 peas passed\n```", "facts"),
        ("## Verification\n- Run the tests until the peas pass", "other"),
        ("## Verification\n- The peas should be green", "other"),
        ("## Verification\n- [x] peas counted", "done"),
        ("## Verification\n- Beans passed\n- [ ] peas pass", "other"),
        ("## Acceptance criteria\n- ✅ peas", "other"),
        ('## Other: "Verification"\n- [x] peas', "other"),
        ("## Shed\n### Bed 2 complete when:\n- ✅ peas", "other"),
        ("## Shed\n- The door has been repaired\n- The peas were moved", "done"),
        ("## Shed\nNever water the peas at noon.", "facts"),
        ("## 🔄 Rotation\n- peas", "other"),
        ("## Step 2: Seed secrets\n- peas", "other"),
        ("## Этап 2\n- Статус: выполнено\n- peas", "done"),
        ("## Beds\n| 2 | peas | completed |", "done"),
        ("## Now\n### Tech stack\n- peas", "other"),
        ("## Now\n**The rota changed twice.**\n\nWe are at the peas.", "now"),
        ("## 2026-04-03 — what shipped\n### 1. Netting, no posts needed\n- peas", "done"),
        ("## 2026-04-03 — fence not done\n- peas", "other"),
        ("## Last session: 2026-04-03\n## Previous session: 2026-03-01\nNext: peas", "other"),
        ("## Log\n| 2026-04-03 | Moved the peas |", "done"),
        ("## Next\n### Fixes in this round\n- peas", "done"),
        ("## Next\nResolved since Monday:\n- peas", "done"),
        (
            "## Next\nResolved since May:\n- gate\n\nThese are to go in by June:\n- peas",
            "next",
        ),
        ("## Next\n- (done, week 3) peas", "done"),
        ("## Blockers\n- **No peas — fixed** in May", "done"),
        ("## Blockers\n- FIXED: no peas", "done"),
        ("## Blockers\n- FIXED only if the peas come", "blocked"),
        ("## Next\n- Get the peas FIXED", "next"),
        ("## Log\nLast session: 2026-04-03, dug two beds\n- Moved the peas", "done"),
        ("| Bed | Estado |\n|-|-|\n| peas | Completado (parcial) |", "other"),
        ("| Bed | Estado |\n|-|-|\n| peas | Hecho, pero sin regar |", "other"),
        ("## Blockers\n- FIXED price for peas is refused", "blocked"),
        ("## Next\n- (done, partly) peas", "next"),
        ("## Shed\n- The door has been delayed\n- The peas have been postponed", "other"),
        ("## Beds\n| peas | ✅ | not started |", "other"),
        ("## Beds\n| peas | ✅ | ❌ |", "other"),
        ("## Next\n**Move the site to Next.js:**\n- peas", "next"),
        ("## Next\nFollow these steps:\n1. ✅ Sow peas", "next"),
        ("## Completion criteria\n- [ ] peas", "next"),
        ("## QA checklist\n- [ ] peas", "other"),
        ("# Next session\n## Commands\n- peas", "other"),
        ("# To do\n## Beds\n- peas", "next"),
        ("# Allotment\n# Purpose: to dig\n## Tools\n- peas", "other"),
        ("## Meta\n- Branch: peas", "other"),
        ("## Concept\n- Goal: peas", "goal"),
        ("Goal: dig\n## Concept\n- Goal: peas", "other"),
        ("## Shed\n- Root cause: damp peas", "facts"),
        ("## Shed\nImplemented in:\n- peas.py", "files"),
        ("## Lessons\n### What worked\n- peas", "lessons"),
        ("## Files\n### Seed templates, all fixed\n- peas", "files"),
        ("## 2026-04-03 Session summary\n### Slugs in the peas\nThey come at night.", "other"),
    ],
)
def test_evidence_in_and_around_a_passage_sorts_it(text, field):
    assert [name for name, value in read(text).note.items() if "peas" in str(value)] == [field]


def test_a_footer_gives_the_date():
    note = read("## Next\n- plant\n\n---\n*Generated: 2026-04-03-1430*").note
    assert note == {"next": ["plant"], "written_at": "2026-04-03-1430"}


def test_a_log_that_grows_downwards_is_read_from_its_end():
    note = read("## May 2, 2026\n- Next: dig\n\n## June 1, 2026\n- Next: plant").note
    assert (note["next"], note["written_at"]) == (["plant"], "June 1, 2026")
    assert note["other"]["May 2, 2026"] == "dig"


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("## Beds\n1. **Leeks** — done. They needed lime.", "done"),
        ("## Next\n- **Leeks** — done by hand, never by hoe", "next"),
        ("## Goal\nDone means: the leeks are in", "goal"),
        ("## Notes\nFiles: beds.md\n\n- Leeks like lime", "facts"),
        ("## Last session\n### Tech stack\n- Leeks database", "other"),
        ("## Last session\n### Beds\n- Leeks are in", "done"),
    ],
)
def test_a_passage_is_not_carried_off_by_its_neighbours(text, field):
    assert [name for name, value in read(text).note.items() if "eeks" in str(value)] == [field]


@pytest.mark.parametrize("opener", ["- ", "> ", "1. ", "- Context:\n  "])
def test_text_below_deep_nesting_is_kept(opener):
    note = read(opener * 500 + "deepest\n\n## Next\n- plant").note
    assert "deepest" in str(note)
    assert note["next"] == ["plant"]


# "@" becomes a word that occurs once. Comments and tables' header rows are skipped by design.
LINES = [
    *("", "", "@", "@:", "@: @", "**@**", "**@:** @", "_@_", "> @", "[@]: @", "---", "===", "```"),
    *(
        "# @",
        "## @",
        "### @ ✅",
        "## Done",
        "## Done (@)",
        "## @ decisions",
        "## Next: @",
        "# Goal",
    ),
    *("# STATE — @", "## Progress", "## Progress: @", "## Type", "## Date", "## Blockers", "None"),
    *("## 2026-01-02 @", "## 2026-03-04 @", "Date: 2026-01-02 @", "Done:", "Next (@): @", "Now:"),
    *("Context (@):", "Files: @, @", "Type: quick", "[ ] @", "[x] @", "| @ | ✅ |", "| @ | [ ] |"),
    *(
        "<done>",
        "</done>",
        "<@>",
        "```quoted",
        "None. @",
        "Date (@):",
        "@ status:",
        "@ completed:",
        "Next — @",
        "Next @: @",
        "Added @",
        "@/a.py",
        "## @: Where we are",
        "## Context",
        "Type (@): quick",
        "**Limits.** @",
        "*@*",
        "Status: done @",
        "## Session 2 @",
        "## Roadmap",
        "Last activity: 2026-01-02 @ @ @",
        "[USER] Goal: @",
        "## Verification",
        "@ passed",
        "## 2026-05-06 @ shipped",
        "Resolved since @:",
        "FIXED @",
        "## Completion criteria",
        "Root cause: @",
    ),
]
PREFIXES = ["", "", "", "- ", "1. ", "  ", "  - ", "    ", "\t", "- - "]


@settings(max_examples=400)
@given(st.lists(st.tuples(st.sampled_from(PREFIXES), st.sampled_from(LINES)), max_size=14))
def test_no_word_is_dropped_and_no_open_box_is_done(lines):
    pieces = "\n".join(map("".join, lines)).split("@")
    text = "".join(f"{piece}w{at}z" for at, piece in enumerate(pieces[:-1])) + pieces[-1]
    note = read(text).note
    assert set(re.findall(r"w\d+z", text)) <= set(re.findall(r"w\d+z", str(note)))
    if "```quoted" not in text:
        boxed = re.findall(r"\[ \] (w\d+z)", text)
        assert [word for word in boxed if word in str(note.get("done"))] == []


PIECES = [*LINES, *PREFIXES, "\n", "\n", "\r", "<!--", "-->", "|-|", '## Other: "', '"', "\\ud800"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(st.characters(), max_size=4), max_size=40))
def test_any_text_gives_a_valid_note(pieces):
    note = read("".join(pieces)).note
    assert Note.model_validate(note).model_dump(exclude_unset=True) == note
