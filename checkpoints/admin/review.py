"""The review page: one plain form, and the only door to approval."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any, Concatenate, ParamSpec
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from checkpoints.admin.pages import page
from checkpoints.admin.review_page import ReviewPage
from checkpoints.common import limits
from checkpoints.common.errors import DecisionRefused
from checkpoints.common.text import storable
from checkpoints.models import Decision, Effect, Run, Status
from checkpoints.rules import policy, progress
from checkpoints.selectors import visibility
from checkpoints.selectors.queue import waiting_for
from checkpoints.transitions import approval, decisions, reminders
from checkpoints.transitions.decisions import Review

Kind = Decision.Kind
P = ParamSpec("P")

SNOOZES = {"1": "1 hour", "8": "8 hours", "24": "1 day", "72": "3 days"}
OTHER_DECISIONS: dict[str, tuple[Callable[[Review], None], str]] = {
    Kind.REJECT: (decisions.reject, "Rejected. The run is closed."),
    Kind.REVOKE: (decisions.revoke, "Revoked. The run waits for a new approval."),
    Kind.STOP: (decisions.stop, "Stopped. The agent can begin nothing more."),
    Kind.REOPEN: (decisions.reopen, "Reopened. The run waits for approval."),
}


class CommentField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(required=False, max_length=limits.DETAIL)

    def to_python(self, value: Any) -> str:
        return storable(super().to_python(value) or "").replace("\r\n", "\n")


class ReviewForm(forms.Form):
    decision = forms.ChoiceField(
        choices=[(kind, kind) for kind in (Kind.APPROVE, *OTHER_DECISIONS)]
    )
    revision = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    resume_from = forms.IntegerField(min_value=1, max_value=limits.CHECKPOINTS, required=False)
    comment = CommentField()


def about_a_run(
    view: Callable[Concatenate[HttpRequest, Run, P], HttpResponse],
) -> Callable[..., HttpResponse]:
    """Gives the view its run. Someone who may not see the run is told only whom to ask."""

    @wraps(view)
    def wrapper(request: HttpRequest, run_id: UUID, *args: P.args, **kwargs: P.kwargs) -> Any:
        run = get_object_or_404(Run.objects.select_related("agent"), id=run_id)
        if (
            not visibility.agents_seen_by(visibility.person_of(request))
            .filter(pk=run.agent_id)
            .exists()
        ):
            people = policy.of_run(run).people
            return page(request, "review/not_yours", 403, title="Not your run", people=people)
        return view(request, run, *args, **kwargs)

    return wrapper


@require_http_methods(["GET", "HEAD", "POST"])
@about_a_run
def review(request: HttpRequest, run: Run) -> HttpResponse:
    if request.method != "POST":
        return _show(request, run, request.GET)
    form = ReviewForm(request.POST)
    if not form.is_valid():
        problems = "; ".join(f"{name}: {why[0]}" for name, why in form.errors.items())
        return _show(request, run, request.POST, f"Nothing was recorded. {problems}", 400)
    try:
        messages.success(request, _decide(request, run, form.cleaned_data))
    except DecisionRefused as refusal:
        run.refresh_from_db()
        return _show(request, run, request.POST, str(refusal), refusal.status)
    if request.GET.get("then") != "next":
        return redirect("admin:checkpoints_run_review", run.id)
    following = waiting_for(visibility.person_of(request)).first()
    if following is None:
        return redirect("admin:index")
    return redirect("admin:checkpoints_run_review", following.id)


@require_POST
@about_a_run
def snooze(request: HttpRequest, run: Run) -> HttpResponse:
    hours = request.POST.get("hours", "")
    if hours not in SNOOZES:
        return _show(request, run, QueryDict(), "Choose how long to snooze for.", 400)
    try:
        reminders.snooze(visibility.person_of(request), run.id, timedelta(hours=int(hours)))
    except DecisionRefused as refusal:
        return _show(request, run, QueryDict(), str(refusal), refusal.status)
    messages.success(request, f"No reminders for {SNOOZES[hours]}. The run stays in the queue.")
    return redirect("admin:checkpoints_run_review", run.id)


def _decide(request: HttpRequest, run: Run, given: dict[str, Any]) -> str:
    submitted = Review(
        person=visibility.person_of(request),
        run_id=run.id,
        revision=given["revision"],
        comment=given["comment"],
        verdicts=_verdicts(run, request.POST),
        resume_from=given["resume_from"],
    )
    if given["decision"] != Kind.APPROVE:
        decide, outcome = OTHER_DECISIONS[given["decision"]]
        decide(submitted)
        return outcome
    tally = approval.approve(submitted)
    if tally.is_met:
        return f"Approved {run}. It goes on when the agent claims it."
    return f"Your approval of {run} is recorded: {len(tally.approvals)} of {tally.needed} agree."


def _verdicts(run: Run, posted: QueryDict) -> dict[str, str]:
    verdicts = {}
    for effect in run.effects.only("run", "name", "status", "verdict"):
        verdict = posted.get(f"verdict-{effect.pk}")
        # Letting an earlier "did not happen" stand is no new verdict.
        stands = effect.is_correctable and verdict == Effect.Verdict.DID_NOT_HAPPEN
        if verdict and not stands:
            verdicts[effect.name] = verdict
    return verdicts


def _show(
    request: HttpRequest, run: Run, given: QueryDict, error: str = "", status: int = 200
) -> HttpResponse:
    person = visibility.person_of(request)
    # After a refusal the comment is kept. Verdicts are kept only if the run is as it was.
    unchanged = error and given.get("revision") == str(run.revision)
    if run.status == Status.STOPPED and (unchanged or not error):
        # Shown as it would be from there. Nothing is saved.
        run.resume_from = _earlier_checkpoint(run, given.get("resume_from", ""))
    shown = ReviewPage(run)
    return page(
        request,
        getattr(admin.site, "review_template", "review/review"),
        status,
        title=str(run),
        run=run,
        review=shown,
        can=decisions.open_to(person, run, shown.policy),
        snoozes=SNOOZES,
        error=error,
        comment=storable(given.get("comment", "")) if error else "",
        chosen=[f"{name}={value}" for name, value in given.items()] if unchanged else [],
        decisions=run.decisions.order_by("-id")[:10],
    )


def _earlier_checkpoint(run: Run, typed: str) -> int | None:
    seq = int(typed) if typed.isdecimal() and len(typed) < 10 else 0
    return seq if progress.can_go_back_to(run, seq) else None
