import subprocess
import sys

import pytest

from benchmarks.notes.scoring import passages_of

pytestmark = pytest.mark.one_pass

LABELLED = """\
«written_at»**Date:** 2026-04-03

## Done
«done»- Dug the beds
«next?»- The gate is still to hang

## Shed
«facts|other»```sh
oil the hinges
```
"""


def test_a_passage_is_right_only_in_a_field_that_its_label_allows():
    assert [(p.line, *p.found_in, p.is_right) for p in passages_of(LABELLED)] == [
        (1, "written_at", True),
        (4, "done", True),
        (5, "done", False),
        (8, "other", True),
    ]


def test_a_label_that_is_no_field_is_refused():
    with pytest.raises(ValueError, match="line 2: a note has no field nxet"):
        list(passages_of("## Next\n«nxet»- plant"))


def test_the_command_lists_misses_and_shares(tmp_path):
    note = tmp_path / "note.md"
    note.write_bytes(LABELLED.replace("\n", "\r\n").encode("utf-8-sig"))
    command = [sys.executable, "-m", "benchmarks.notes", "--misses", note]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[0] == f"{note}:5: next, read as done: - The gate is still to hang"
    assert lines[1].split() == ["all", "passages", "3", "of", "4", "75.0%"]
    assert lines[-1].split() == ["wrongly", "done", "1", "of", "4", "25.0%"]
