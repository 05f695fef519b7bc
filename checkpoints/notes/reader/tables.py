"""The rows of a table, each with the field that its status cell names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from checkpoints.notes.reader import signs

_STATUS_COLUMN = re.compile(rf"stat|done|progress|{signs.STATUS_NAME.pattern}", re.I)
_FILE_COLUMN = re.compile(
    r"files?|paths?|arquivo|archivo|fichier|datei|файл|文件|ファイル|파일", re.I
)


@dataclass(frozen=True)
class Row:
    cells: list[str]
    status: str | None


def is_rule(line: str) -> bool:
    return "|" in line and "-" in line and not line.strip("|:- \t")


def lists_files(lines: list[str]) -> bool:
    has_header = len(lines) > 2 and is_rule(lines[1])
    return has_header and _FILE_COLUMN.fullmatch(_cells(lines[0])[0]) is not None


def rows_of(lines: list[str]) -> Iterator[Row]:
    """Without the header and its rule."""
    column = None
    if len(lines) > 2 and is_rule(lines[1]):
        names = enumerate(_cells(lines[0]))
        column = next((at for at, name in names if _STATUS_COLUMN.search(name)), None)
        lines = lines[2:]
    for line in lines:
        cells = _cells(line)
        if column is not None and column < len(cells):
            status = signs.status_of(cells[column])
        else:
            status = signs.mark_of(cells[0]) or signs.mark_of(cells[-1]) or _agreed(cells[1:])
        if not is_rule(line) and any(cells):
            yield Row([cell for cell in cells if cell], status)


def _agreed(cells: list[str]) -> str | None:
    """The status of a row that has no column for it, if its cells tell of only one."""
    found = set(filter(None, map(signs.bare_status, cells)))
    return found.pop() if len(found) == 1 and "❌" not in "".join(cells) else None


def _cells(line: str) -> list[str]:
    inner = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]
