"""What can be done to many runs at once: reject them, or export them. Never approve them."""

import csv
from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from checkpoints.admin.pages import page
from checkpoints.admin.review import form_digest
from checkpoints.admin.typed_values import TextField
from checkpoints.common import limits
from checkpoints.common.errors import DecisionRefused
from checkpoints.common.text import rfc3339
from checkpoints.models import Run, Status
from checkpoints.selectors import visibility
from checkpoints.transitions import decisions

COLUMNS = ["id", "key", "agent__name", "goal", "status", "attempt", "reason", "detail"]
COLUMNS += ["started_at", "saved_at", "stopped_at", "closed_at"]
# A spreadsheet runs a cell that starts with one of these, or with its full-width form.
FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


class RejectForm(forms.Form):
    comment = TextField()


def confirm_rejection(request: HttpRequest, chosen: QuerySet[Run]) -> HttpResponse:
    held = chosen.filter(status__in=[Status.STOPPED, Status.APPROVED])
    runs = list(held[: limits.PAGE + 1])
    if not 0 < len(runs) <= limits.PAGE:
        messages.warning(request, f"Choose from 1 to {limits.PAGE} stopped or approved runs.")
        return redirect(request.get_full_path())
    if left_out := chosen.count() - len(runs):
        messages.warning(request, f"{left_out} left out: only stopped or approved runs are listed.")
    return page(request, "register/reject", title="Reject these runs?", runs=runs)


@require_POST
def reject(request: HttpRequest) -> HttpResponse:
    """One decision for each run, bound to the revision that the confirmation listed."""
    person, form, rejected = visibility.person_of(request), RejectForm(request.POST), 0
    if not form.is_valid():
        messages.error(request, f"Nothing was rejected. {form.errors['comment'][0]}")
        return redirect("admin:checkpoints_run_changelist")
    shown = dict(_revisions(request.POST.getlist("shown")[: limits.PAGE]))
    comment, digest = form.cleaned_data["comment"], form_digest(request)
    for run in visibility.runs_seen_by(person).filter(id__in=shown):
        try:
            review = decisions.Review(person, run.id, shown[run.id], comment, form_digest=digest)
            decisions.reject(review)
            rejected += 1
        except decisions.AlreadyDecided:
            # The button was pressed twice, and the run may have been reopened in between.
            if Run.objects.get(id=run.id).is_closed:
                rejected += 1
        except DecisionRefused as refusal:
            messages.warning(request, f"{run}: {refusal}")
    messages.success(request, f"Rejected {rejected} of {len(shown)}.")
    return redirect("admin:checkpoints_run_changelist")


def _revisions(fields: list[str]) -> Iterator[tuple[UUID, int]]:
    for field in fields:
        run_id, _, revision = field.partition(":")
        try:
            yield UUID(run_id), int(revision)
        except ValueError:
            continue


def as_csv(runs: QuerySet[Run]) -> StreamingHttpResponse:
    def rows() -> Iterator[str]:
        writer = csv.writer(_Echo(), quoting=csv.QUOTE_ALL)
        # Without the byte-order mark, Excel does not read the file as UTF-8.
        yield "\ufeff" + writer.writerow(name.removesuffix("__name") for name in COLUMNS)
        for row in runs.prefetch_related(None).values_list(*COLUMNS).iterator():
            yield writer.writerow(map(_cell, row))

    headers = {"Content-Disposition": 'attachment; filename="runs.csv"'}
    return StreamingHttpResponse(rows(), content_type="text/csv; charset=utf-8", headers=headers)


class _Echo:
    def write(self, line: str) -> str:
        return line


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = rfc3339(value) if isinstance(value, datetime) else str(value)
    is_live = text.lstrip().startswith(FORMULA) or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if is_live else text
