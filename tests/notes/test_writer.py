import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from checkpoints.common.text import decoded
from checkpoints.notes.handoff.writer import write
from checkpoints.notes.reader import read
from checkpoints.notes.reader.blocks import OURS_BEGIN, OURS_END
from checkpoints.notes.reader.draft import FIELDS, LISTS
from checkpoints.schemas import Note
from tests.notes.test_reader import PIECES

pytestmark = pytest.mark.one_pass

OURS = f"{OURS_BEGIN}\n\n## Runhold's record\n\n- Next: ours\n\n{OURS_END}"
formats = pytest.mark.parametrize("format", ["state", "checkpoint", "message"])
pieces = st.sampled_from([*PIECES, OURS, OURS_END, "<h1>", "plant", " ", "2026-01-02", "é\xa0"])
texts = st.lists(pieces, max_size=5).map(lambda parts: "\n".join("".join(parts).splitlines()))
passages = texts.map(str.strip).filter(bool)
notes = st.fixed_dictionaries(
    {},
    optional={
        **{f: st.lists(passages, max_size=3) if f in LISTS else passages for f in sorted(FIELDS)},
        "other": st.dictionaries(texts, passages, max_size=2),
    },
)


@formats
def test_a_sample_survives_writing_and_reading(sample, format):
    note = read(decoded(sample.read_bytes())).note
    again = read(write(note, format, kind=None, ours=OURS)).note
    assert Note(**again).model_dump() == Note(**note).model_dump()


@formats
@settings(max_examples=60)
@given(note=notes)
def test_any_note_survives_and_makes_no_heading_of_its_own(format, note):
    text = write(note, format, kind="periodic", ours=OURS)
    assert Note(**read(text).note).model_dump() == Note(**note).model_dump()

    tamed = {f: ["x"] if f in LISTS else "x\nx" for f in FIELDS}
    ours = headings_in(write(tamed, format, kind=None, ours=OURS))
    prefixed = ("STATE — ", "Checkpoint: ", "Other: &quot;")
    assert [h for h in headings_in(text) if h not in ours and not h.startswith(prefixed)] == []
    assert headings_in(text).count("Runhold's record") == 1
    assert text.split("\n").count(OURS_END) == 1


def headings_in(text):
    return re.findall(r"<h\d>(.*)", re.sub(r"</h\d>", "", MarkdownIt().render(text)))


def test_ordinary_passages_are_written_bare():
    note = {"goal": "Plant the beds", "now": "Digging", "next": ["Rake", "Sow:\n- peas"]}
    text = write(note, "state", kind=None, ours="")
    assert text.startswith("# STATE — Plant the beds\n\n## Now\n\nDigging\n\n## Done\n\nNone.\n")
    assert "## Next\n\n- Rake\n- Sow:\n  - peas\n" in text
