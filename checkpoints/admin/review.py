"""The review page: one plain form, and the only door to approval."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import wraps
from typing import Any, Concatenate, ParamSpec
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from checkpoints.admin import trial
from checkpoints.admin.choices_form import ChoicesForm
from checkpoints.admin.entries import Ledger
from checkpoints.admin.pages import page
from checkpoints.admin.review_page import ReviewPage
from checkpoints.admin.typed_values import TextField
from checkpoints.common import clock, kept_forms, keys, limits
from checkpoints.common.errors import DecisionRefused
from checkpoints.common.text import storable
from checkpoints.models import Decision, Run, Status
from checkpoints.rules import policy, progress, quorum
from checkpoints.rules.choices import Choices
from checkpoints.selectors import standing, visibility
from checkpoints.selectors.queue import waiting_for
from checkpoints.selectors.seen import Seen
from checkpoints.transitions import approval, decisions, policies, reminders
from checkpoints.transitions.decisions import AlreadyDecided, Review

Kind = Decision.Kind
P = ParamSpec("P")

SNOOZES = {"1": "1 hour", "8": "8 hours", "24": "1 day", "72": "3 days"}
OTHER_DECISIONS: dict[str, tuple[Callable[[Review], None], str]] = {
    Kind.REJECT: (decisions.reject, "Rejected {run}. The run is closed."),
    Kind.REVOKE: (decisions.revoke, "Revoked. The run waits for a new approval."),
    Kind.STOP: (decisions.stop, "Stopped. The agent can begin nothing more."),
    Kind.REOPEN: (decisions.reopen, "Reopened. The run waits for approval."),
}
SIGNED_IN_AGAIN = (
    "Nothing was recorded, because you had to sign in again. "
    "What you entered is below: check it, and press the button again."
)


class ReviewForm(forms.Form):
    decision = forms.ChoiceField(
        choices=[(kind, kind) for kind in (Kind.APPROVE, *OTHER_DECISIONS)]
    )
    revision = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    resume_from = forms.IntegerField(min_value=1, max_value=limits.CHECKPOINTS, required=False)
    latest_approval = forms.IntegerField(required=False)
    comment = TextField()


class WrongValues(DecisionRefused):
    def __init__(self, form: ChoicesForm) -> None:
        problems = [f"{field.label}: {field.errors[0]}" for field in form if field.errors]
        problems += map(str, form.non_field_errors())
        super().__init__(f"Nothing was recorded. {' '.join(problems[:3])}")


def about_a_run(
    view: Callable[Concatenate[HttpRequest, Run, P], HttpResponse],
) -> Callable[..., HttpResponse]:
    """Gives the view its run. Someone who may not see the run is told only whom to ask."""

    @wraps(view)
    def wrapper(request: HttpRequest, run_id: UUID, *args: P.args, **kwargs: P.kwargs) -> Any:
        run = get_object_or_404(Run.objects.select_related("agent"), id=run_id)
        if not visibility.runs_seen_by(visibility.person_of(request)).filter(id=run.id).exists():
            people = policy.of_run(run).people
            return page(request, "review/not_yours", 403, title="Not your run", people=people)
        return view(request, run, *args, **kwargs)

    return wrapper


@require_http_methods(["GET", "HEAD", "POST"])
@about_a_run
def review(request: HttpRequest, run: Run) -> HttpResponse:
    if request.method != "POST":
        kept = kept_forms.take(request)
        return _show(request, run, kept, error=SIGNED_IN_AGAIN if kept else "")
    posted = request.POST.dict()
    try:
        messages.success(request, _decide(request, run))
    except AlreadyDecided as second_press:
        run.refresh_from_db()
        messages.info(request, _recorded_already(run, second_press.decision))
        return _show(request, run)
    except DecisionRefused as refusal:
        run.refresh_from_db()
        is_wrong = isinstance(refusal, WrongValues)
        return _show(request, run, posted, str(refusal), refusal.status, check=is_wrong)
    if request.GET.get("then") != "next":
        return redirect("admin:checkpoints_run_review", run.id)
    following = waiting_for(visibility.person_of(request)).exclude(id=run.id).first()
    if following is None:
        return redirect("admin:index")
    messages.info(request, f"This is the next run that waits for you: {following}.")
    return redirect("admin:checkpoints_run_review", following.id)


@about_a_run
def snooze(request: HttpRequest, run: Run) -> HttpResponse:
    if request.method != "POST":
        return redirect("admin:checkpoints_run_review", run.id)
    hours = request.POST.get("hours", "")
    if hours not in SNOOZES:
        return _show(request, run, error="Choose how long to snooze for.", status=400)
    try:
        reminders.snooze(visibility.person_of(request), run.id, timedelta(hours=int(hours)))
    except DecisionRefused as refusal:
        return _show(request, run, error=str(refusal), status=refusal.status)
    messages.success(request, f"No reminders for {SNOOZES[hours]}. The run stays in the queue.")
    return redirect("admin:checkpoints_run_review", run.id)


@require_POST
@about_a_run
def widen(request: HttpRequest, run: Run) -> HttpResponse:
    if policies.widen(visibility.person_of(request), run.id):
        messages.success(request, "Anyone whom the agent's policy names may now decide.")
    else:
        messages.info(request, "Nothing was changed.")
    return redirect("admin:checkpoints_run_review", run.id)


def form_digest(request: HttpRequest) -> str:
    return keys.digest(*(item for item in sorted(request.POST.items()) if "csrf" not in item[0]))


def _decide(request: HttpRequest, run: Run) -> str:
    form = ReviewForm(request.POST)
    if not form.is_valid():
        problems = "; ".join(f"{name}: {why[0]}" for name, why in form.errors.items())
        raise DecisionRefused(f"Nothing was recorded. {problems}")
    given = dict(form.cleaned_data)
    kind = given.pop("decision")
    submitted = Review(
        visibility.person_of(request), run.id, **given, form_digest=form_digest(request)
    )
    if kind in (Kind.APPROVE, Kind.REJECT):
        submitted = _with_choices(submitted, run, kind, request.POST.dict())
    if kind != Kind.APPROVE:
        decide, outcome = OTHER_DECISIONS[kind]
        decide(submitted)
        return outcome.format(run=run)
    tally = approval.approve(submitted)
    if tally.is_met:
        return f"Approved {run}. It goes on when the agent claims it."
    agreeing = f"{len(tally.approvals)} of {tally.needed} agree"
    return f"Your approval of {run} is recorded: {agreeing}. It needs {tally.still_needed}."


def _with_choices(review: Review, run: Run, kind: Kind, posted: Mapping[str, str]) -> Review:
    """A stale form, or one from the wrong person, is left for the transition to refuse."""
    tally = quorum.tally(run, policy.of_run(run), clock.now())
    if review.revision != run.revision or kind not in decisions.open_to(review.person, run, tally):
        return review
    form = ChoicesForm(run, Seen.of(run), posted, approving=kind == Kind.APPROVE)
    if not form.is_valid():
        raise WrongValues(form)
    return replace(review, verdicts=form.verdicts(), choices=form.choices())


def _recorded_already(run: Run, decision: Decision) -> str:
    said = f"That was recorded when you first pressed {decision.get_kind_display()}."
    [now] = standing.of_decisions(run, [decision], clock.now())
    if now == standing.Standing.LIVE:
        return f"{said} It stands."
    return f"{said} Since then it was {now}, and the run is {run.status}."


def _show(
    request: HttpRequest,
    run: Run,
    entered: Mapping[str, str] | None = None,
    error: str = "",
    status: int = 200,
    *,
    check: bool = False,
) -> HttpResponse:
    """`entered` is a form that was not recorded. With `check`, its wrong values are marked."""
    person = visibility.person_of(request)
    if run.status == Status.STOPPED:
        # Shown as it would be from there. Nothing is saved.
        run.resume_from = _chosen_checkpoint(run, entered or request.GET.dict())
    shown = ReviewPage(run, person)
    can = decisions.open_to(person, run, shown.tally)
    form = None
    if run.status == Status.STOPPED and Kind.REJECT in can:
        form = ChoicesForm(
            run, shown.seen, entered if check else None, approving=Kind.APPROVE in can
        )
        if form.approving and shown.tally.latest:
            form.start_from(Choices.of(shown.tally.latest))
        form.initial.update(_still_fitting(entered or {}, run))
    own = shown.own_approval if run.status == Status.STOPPED else None
    comment = own.comment if own else ""
    return page(
        request,
        getattr(admin.site, "review_template", "review/review"),
        status,
        title=str(run),
        run=run,
        review=shown,
        seen=shown.seen,
        ledger=Ledger(run.id, shown.seen, form, shown.tally.latest if form is None else None),
        can=can,
        snoozes=SNOOZES,
        can_widen=person.is_superuser and policies.can_widen(run),
        agent_got=trial.what_the_agent_got(run),
        error=error,
        comment=storable((entered or {}).get("comment", comment)),
    )


def _still_fitting(entered: Mapping[str, str], run: Run) -> dict[str, str]:
    """Verdicts fit only the run as it was. Proposals and questions change with each attempt."""
    if entered.get("revision") == str(run.revision):
        return dict(entered)
    if entered.get("attempt") == str(run.attempt):
        return {name: value for name, value in entered.items() if not name.startswith("verdict-")}
    return {}


def _chosen_checkpoint(run: Run, given: Mapping[str, str]) -> int | None:
    if "resume_from" not in given and "revision" not in given:
        # The next approver starts from the checkpoint that the last one chose.
        latest = quorum.tally(run, policy.of_run(run), clock.now()).latest
        return latest.resume_from if latest else None
    typed = given.get("resume_from", "")
    seq = int(typed) if typed.isdecimal() and len(typed) < 10 else 0
    return seq if progress.can_go_back_to(run, seq) else None
