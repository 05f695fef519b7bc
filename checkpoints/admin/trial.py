"""Try it: a real run that no agent owns. The admin plays the agent, and a person approves."""

from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from checkpoints import schemas
from checkpoints.common import exact_json, presses
from checkpoints.common.errors import Refusal
from checkpoints.models import Effect, EventType, Run
from checkpoints.rules import policy
from checkpoints.selectors import visibility
from checkpoints.transitions import claim, ledger, work
from checkpoints.transitions.calls import Call

GOAL = "Trial: refund a made-up order. Nothing will be paid"
PROPOSAL = schemas.Proposal(
    name="trial_refund",
    summary="Refund a made-up order",
    args={"order": "1042", "amount": 59},
    editable=["amount"],
)


@require_POST
def start(request: HttpRequest, agent_id: int) -> HttpResponse:
    person = visibility.person_of(request)
    agent = get_object_or_404(visibility.agents_seen_by(person), pk=agent_id)
    if not visibility.manages(person, agent):
        raise PermissionDenied
    key, call = f"trial-{presses.derived(request, 'trial')[:10]}", Call(agent, attempt=1)
    with presses.one_at_a_time(request):
        if not (run := agent.runs.filter(key=key).first()):
            run = work.start(call, schemas.Start(goal=GOAL, key=key), is_trial=True).run
            work.stop(call, run.id, schemas.Stop(reason="needs_approval", proposed=[PROPOSAL]))
    return redirect("admin:checkpoints_run_review", run.id)


@require_POST
def finish(request: HttpRequest, agent_id: int, run_id: UUID) -> HttpResponse:
    """Claim the approval as an agent would, and complete the run."""
    agents = visibility.agents_seen_by(visibility.person_of(request))
    run = get_object_or_404(Run, pk=run_id, is_trial=True, agent__in=agents.filter(pk=agent_id))
    if not _takes_part(request, run):
        raise PermissionDenied
    try:
        _play_the_agent(run)
    except Refusal as refusal:
        if refusal.code != "run_closed":
            messages.error(request, f"An agent would be refused: {refusal.detail}")
    return redirect("admin:checkpoints_run_review", run.id)


def _takes_part(request: HttpRequest, run: Run) -> bool:
    person = visibility.person_of(request)
    return visibility.manages(person, run.agent) or person in policy.of_run(run).people


@transaction.atomic
def _play_the_agent(run: Run) -> None:
    call = Call(run.agent, claim.claim(Call(run.agent), run.id, is_trial=True).number)
    effect = run.effects.get()
    if effect.status != Effect.Status.DENIED:
        ledger.begin(call, run.id, schemas.Begin(name=effect.name, args=_args(effect)))
        ledger.finish(call, run.id, schemas.Finish(name=effect.name, outcome="done"))
    work.complete(call, run.id, schemas.Complete())


def what_the_agent_got(run: Run) -> dict[str, object]:
    resumed = run.events.filter(type=EventType.RESUMED).first() if run.is_trial else None
    if resumed is None:
        return {}
    effect, approvals = run.effects.get(), resumed.details["approved_by"]
    allowed = effect.status != Effect.Status.DENIED
    values = {f"args_{name}": value for name, value in _args(effect).items()} if allowed else {}
    return {
        "proceed": "true" if allowed else "false",
        **values,
        "approved_by": ", ".join(given["name"] for given in approvals),
        "comment": " ".join(given["comment"] for given in approvals),
    }


def _args(effect: Effect) -> dict[str, object]:
    return dict(exact_json.loads(effect.args or "{}"))
