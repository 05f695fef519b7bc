"""What can be done to many runs at once: reject them. Never approve them."""

from collections.abc import Iterator
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from checkpoints.admin.pages import page
from checkpoints.admin.review import form_digest
from checkpoints.admin.typed_values import TextField
from checkpoints.common import limits
from checkpoints.common.errors import DecisionRefused
from checkpoints.models import Run, Status
from checkpoints.selectors import visibility
from checkpoints.transitions import decisions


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
    back = reverse("admin:checkpoints_run_changelist", query=request.GET)
    if not form.is_valid():
        messages.error(request, f"Nothing was rejected. {form.errors['comment'][0]}")
        return redirect(back)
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
    return redirect(back)


def _revisions(fields: list[str]) -> Iterator[tuple[UUID, int]]:
    for field in fields:
        run_id, _, revision = field.partition(":")
        try:
            yield UUID(run_id), int(revision)
        except ValueError:
            continue
