"""Correcting a run's not-before time. It has a page of its own, so that no approval lifts it."""

from datetime import datetime

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from checkpoints.admin.pages import page
from checkpoints.admin.review import about_a_run
from checkpoints.admin.typed_values import TextField
from checkpoints.common import clock
from checkpoints.common.errors import DecisionRefused
from checkpoints.models import Decision, Run
from checkpoints.rules import policy, quorum
from checkpoints.selectors import visibility
from checkpoints.transitions import decisions


class RescheduleForm(forms.Form):
    revision = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    not_before = forms.DateTimeField(
        required=False,
        # Django's own formats would guess at 03/04/2027.
        input_formats=["%Y-%m-%d %H:%M"],
        error_messages={"invalid": "Give the year first, as in 2027-04-03 09:00."},
        widget=forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S"),
    )
    comment = TextField()

    def clean_not_before(self) -> datetime | None:
        moment: datetime | None = self.cleaned_data["not_before"]
        if moment and not 1970 <= moment.year < 9000:
            raise forms.ValidationError(f"Check the year: {moment.year} is out of range.")
        return moment


@require_http_methods(["GET", "HEAD", "POST"])
@about_a_run
def reschedule(request: HttpRequest, run: Run) -> HttpResponse:
    person = visibility.person_of(request)
    form = RescheduleForm(request.POST or None, initial={"not_before": run.not_before})
    error, status = "", 400 if form.errors else 200
    if form.is_valid():
        given = form.cleaned_data
        if given["not_before"] == run.not_before:
            messages.info(request, "That is the run's not-before time already.")
            return redirect("admin:checkpoints_run_review", run.id)
        review = decisions.Review(person, run.id, given["revision"], given["comment"])
        try:
            decisions.reschedule(review, given["not_before"])
        except DecisionRefused as refusal:
            error, status = str(refusal), refusal.status
            run.refresh_from_db()
        else:
            messages.success(request, "The not-before time is changed. The run waits for approval.")
            return redirect("admin:checkpoints_run_review", run.id)
    tally = quorum.tally(run, policy.of_run(run), clock.now())
    return page(
        request,
        "review/reschedule",
        status,
        title="Correct the not-before time",
        run=run,
        form=form,
        error=error,
        zone=timezone.get_current_timezone_name(),
        may=Decision.Kind.RESCHEDULE in decisions.open_to(person, run, tally),
    )
