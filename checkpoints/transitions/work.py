"""What a worker does with a run: start, heartbeat, stop and complete."""

from uuid import UUID

from django.db import IntegrityError, transaction

from checkpoints import schemas
from checkpoints.common import clock, exact_json, invisible, keys
from checkpoints.common.errors import Refusal
from checkpoints.common.text import listed, quoted
from checkpoints.models import (
    Agent,
    Effect,
    EventType,
    Label,
    Payload,
    Run,
    Status,
    find_by,
)
from checkpoints.rules import policy
from checkpoints.transitions import calls, proposals, questions, states
from checkpoints.transitions.calls import Call, Receipt
from checkpoints.transitions.change import Change, commit


def start(
    call: Call, request: schemas.Start, *, via_hook: bool = False, is_trial: bool = False
) -> Receipt:
    def first_time() -> Receipt:
        try:
            with transaction.atomic():
                return calls.remember(
                    call, Receipt(_open(call, request, via_hook, is_trial), number=1)
                )
        except IntegrityError:
            earlier = find_by(call.agent.runs.all(), "key", request.key) if request.key else None
            if earlier is None:
                raise
        detail = (
            f"The key {quoted(request.key)} belongs to a run that is {earlier.status}. "
            "Claim that run once it is approved, or use a new `key` for new work."
        )
        raise calls.refusal("run_exists", detail, earlier)

    return calls.once(call, first_time)


def _open(call: Call, request: schemas.Start, via_hook: bool, is_trial: bool) -> Run:
    now = clock.now()
    run = Run(
        agent=call.agent,
        key=request.key,
        plain_key=invisible.plain_if_different(request.key),
        goal=request.goal,
        via_hook=via_hook,
        is_trial=is_trial,
        labels=sorted(f"{name}:{value}" for name, value in request.labels.items()),
        approver_ids=_narrowing(call.agent, request.approvers),
        own_idle_timeout=request.idle_timeout,
        started_at=now,
        heard_at=now,
        progressed_at=now,
    )
    run.deadline, _ = run.silent_at()
    run.save(force_insert=True)
    # After the insert, which waits for a prune of the same key to commit.
    if run.key and (pruned := find_by(call.agent.tombstones.all(), "key", run.key)):
        detail = f"The key {quoted(run.key)} belonged to a run that was pruned. Use a new `key`."
        raise Refusal("run_exists", detail, run_id=pruned.id, run_status=pruned.status)
    payload = Payload.objects.create(
        run=run,
        plan=exact_json.dumps([step.model_dump() for step in request.plan]),
        state=exact_json.stored(request.state),
    )
    Label.objects.bulk_create(Label(run=run, text=text) for text in run.labels)
    Effect.objects.bulk_create(
        Effect.new(run, name, step.id) for step in request.plan for name in step.effects
    )
    change = Change(run, call.actor, now)
    change.revise()
    change.record("run.started", digest=payload.start_digest())
    commit([change])
    return run


def _narrowing(agent: Agent, usernames: list[str] | None) -> list[int] | None:
    if usernames is None:
        return None
    people = {person.username: person.pk for person in policy.of_agent(agent).people}
    if outsiders := [quoted(name) for name in usernames if name not in people]:
        raise Refusal(
            "invalid",
            f"`approvers` may only narrow the policy, which does not name {listed(outsiders)}. "
            f"Choose from: {listed(list(people))}.",
        )
    ids = sorted({people[name] for name in usernames})
    if len(ids) < agent.quorum:
        raise Refusal("invalid", f"`approvers` must name at least {agent.quorum}, the quorum.")
    return ids


def heartbeat(call: Call, run_id: UUID, next_within: int | None = None) -> Receipt:
    def act(change: Change) -> int:
        calls.require_hold(call, change)
        change.run.hear(change.now, next_within)
        return call.attempt

    return calls.perform(call, run_id, act)


def stop(call: Call, run_id: UUID, request: schemas.Stop) -> Receipt:
    def act(change: Change) -> int:
        calls.require_hold(call, change)
        proposals.propose(change, request.proposed)
        questions.ask(change, request.questions)
        states.hold(change, request.reason, request.detail, request.not_before)
        return call.attempt

    return calls.perform(call, run_id, act)


def complete(call: Call, run_id: UUID, request: schemas.Complete) -> Receipt:
    result = exact_json.stored(request.result)

    def act(change: Change) -> int:
        run = change.run
        calls.require_hold(call, change)
        still_open = run.effects.filter(status=Effect.Status.BEGUN).values_list("name", flat=True)
        if names := [quoted(name) for name in still_open]:
            detail = (
                f"{listed(names, 3)} began and never finished. Report the outcome, "
                "or stop the run so that a person settles it."
            )
            raise calls.refusal("effect_open", detail, run)
        Payload.objects.filter(run=run).update(result=result)
        states.move(change, Status.COMPLETED)
        change.record(EventType.COMPLETED, digest=keys.digest(result), why=_left_undone(run))
        return call.attempt

    return calls.perform(call, run_id, act)


def _left_undone(run: Run) -> str:
    undone = run.effects.filter(approved=True).exclude(status=Effect.Status.DONE)
    names = [quoted(name) for name in undone.values_list("name", flat=True)]
    return f"Approved, but never carried out: {listed(names)}." if names else ""
