"""Copies a run's checkpoints into the project, as Markdown files with an index."""

import re
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from runhold_client.cli import files, server
from runhold_client.cli.lease import LeaseFile
from runhold_client.cli.output import Output, name_of, one_line, plain
from runhold_client.connection import Connection

_TABLE = ["| File | Kind | Step | Now |", "|---|---|---|---|"]


def pull(options: Namespace, out: Output) -> None:
    lease = LeaseFile.find()
    connection, run = server.chosen_run(options, lease)
    folder = options.into or lease.root / ".context" / "checkpoints"
    names, rows = [], []
    for saved in _checkpoints(connection, run["id"]):
        text = server.handoff(connection, run["id"], "checkpoint", saved["seq"])
        mark = f"<!-- runhold {run['id']} checkpoint {saved['seq']} -->\n"
        path = _place(folder, saved["saved_at"], mark)
        files.write(path, f"{plain(text).rstrip()}\n\n{mark}")
        cells = (_as_text(cell or "") for cell in (saved["step"], saved["note"]["now"]))
        rows.append(f"| [{path.name}]({path.name}) | {saved['kind']} | {' | '.join(cells)} |")
        names.append(path.name)
    _index(folder / "INDEX.md", run, rows)
    data = {"id": run["id"], "folder": str(folder), "files": names}
    out.report(data, f"Wrote INDEX.md and {len(names)} checkpoint file(s) in {folder}.")


def _checkpoints(connection: Connection, run_id: str) -> Iterator[dict[str, Any]]:
    page = {"next_cursor": "0"}
    while page["next_cursor"]:
        page = reply = connection.get(f"/runs/{run_id}/checkpoints", cursor=page["next_cursor"])
        yield from reply["items"]


def _place(folder: Path, saved_at: str, mark: str) -> Path:
    """The checkpoint's own file from an earlier pull, or else the first name that is free."""
    stem = f"checkpoint-{datetime.fromisoformat(saved_at):%Y-%m-%d-%H%M%S}"
    paths = (folder / (f"{stem}-{n}.md" if n > 1 else f"{stem}.md") for n in count(1))
    return next(path for path in paths if not path.exists() or _last_line(path) == mark.strip())


def _last_line(path: Path) -> str:
    return files.read(path).rstrip().rpartition("\n")[2]


def _index(path: Path, run: dict[str, Any], rows: list[str]) -> None:
    """Replace this run's section. Other runs' sections, and people's own lines, stay."""
    opening, closing = f"<!-- runhold {run['id']} -->", f"<!-- /runhold {run['id']} -->"
    heading = [f"## Run {_as_text(name_of(run))}", "", f"Goal: {_as_text(run['goal'])}", ""]
    section = "\n".join([opening, *heading, *_TABLE, *reversed(rows), "", closing])
    before, found, rest = (files.read(path) or "# Checkpoints\n").partition(opening)
    if found and closing in rest:
        files.write(path, before + section + rest.partition(closing)[2])
    else:
        files.write(path, f"{(before + rest).rstrip()}\n\n{section}\n")


def _as_text(text: str) -> str:
    """One line in which nothing makes a link, a tag, an image or a new cell."""
    return re.sub(r"([\\`*_\[\]<>|&~!#$@]|:(?=//)|(?<=www)\.)", r"\\\1", one_line(text, 120))
