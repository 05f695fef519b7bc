"""The register as a spreadsheet."""

import csv
import tempfile
from collections.abc import Iterator
from datetime import datetime

from django.db.models import Prefetch, QuerySet
from django.http import FileResponse, StreamingHttpResponse

from checkpoints.common.errors import Refusal
from checkpoints.common.text import rfc3339
from checkpoints.models import Decision, Run

OWN = ["id", "key", "agent", "goal", "status", "attempt", "reason", "detail"]
OWN += ["started_at", "saved_at", "stopped_at", "closed_at"]
HEADINGS = [*OWN, "decided_by", "decided_at", "decisions", "labels"]
# A workbook is written whole before its first byte is sent.
MOST_IN_A_WORKBOOK = 50_000
# A spreadsheet runs a cell that starts with one of these, or with its full-width form.
FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def as_csv(runs: QuerySet[Run]) -> StreamingHttpResponse:
    def lines() -> Iterator[str]:
        writer = csv.writer(_Echo(), quoting=csv.QUOTE_ALL)
        # Without the byte-order mark, Excel does not read the file as UTF-8.
        yield "\ufeff" + writer.writerow(HEADINGS)
        for row in _rows(runs):
            yield writer.writerow(map(_inert, row))

    headers = {"Content-Disposition": 'attachment; filename="runs.csv"'}
    return StreamingHttpResponse(lines(), content_type="text/csv; charset=utf-8", headers=headers)


def as_xlsx(runs: QuerySet[Run]) -> FileResponse:
    """Every cell is text, so no key loses its zeros and nothing is a formula."""
    # Imported here, to keep it out of every idle process's memory.
    from xlsxwriter import Workbook

    if runs[MOST_IN_A_WORKBOOK:].exists():
        detail = f"A workbook takes {MOST_IN_A_WORKBOOK:,} runs. Filter by date, or export CSV."
        raise Refusal("limit_reached", detail)
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with Workbook(file, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet("Runs")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(HEADINGS) - 1, 24)
        sheet.write_row(0, 0, HEADINGS)
        for number, row in enumerate(_rows(runs), 1):
            for column, text in enumerate(row):
                sheet.write_string(number, column, text)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename="runs.xlsx")


def _rows(runs: QuerySet[Run]) -> Iterator[list[str]]:
    decided = Decision.objects.only("run", "kind", "name", "at", "revision")
    for run in runs.prefetch_related(Prefetch("decisions", decided)).iterator(500):
        decisions = list(run.decisions.all())
        verdicts = [d for d in decisions if d.kind in (Decision.Kind.APPROVE, Decision.Kind.REJECT)]
        last = [
            d
            for d in verdicts
            if (d.kind, d.revision) == (verdicts[-1].kind, verdicts[-1].revision)
        ]
        yield [
            *(_text(getattr(run, name)) for name in OWN),
            ", ".join(dict.fromkeys(decision.name for decision in last)),
            _text(last[-1].at if last else None),
            "; ".join(f"{decision} at {_text(decision.at)}" for decision in decisions),
            ", ".join(run.labels),
        ]


def _text(value: object) -> str:
    if value is None:
        return ""
    return rfc3339(value) if isinstance(value, datetime) else str(value)


def _inert(text: str) -> str:
    is_live = text.lstrip().startswith(FORMULA) or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if is_live else text


class _Echo:
    def write(self, line: str) -> str:
        return line
