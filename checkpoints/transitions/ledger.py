"""The effect ledger: ask before acting, report afterwards, and never guess in between."""

from dataclasses import dataclass
from uuid import UUID

from checkpoints import schemas
from checkpoints.common import exact_json, limits
from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted
from checkpoints.models import Effect, EventType, Reason, Run, Status, find_by
from checkpoints.rules import gates
from checkpoints.transitions import calls, states
from checkpoints.transitions.calls import Call, Receipt
from checkpoints.transitions.change import Change, changing

ALREADY_DONE = 0
NOT_YET_DONE = (Effect.Status.PLANNED, Effect.Status.PROPOSED, Effect.Status.FAILED)


@dataclass(frozen=True)
class Clearance:
    proceed: bool
    effect: Effect
    # Set if the begin stopped the run. It is not raised here, which would roll the stop back.
    refusal: Refusal | None = None


def begin(call: Call, run_id: UUID, request: schemas.Begin) -> Clearance:
    """Clear the holder to perform an effect, or tell it that the effect is done."""
    args = exact_json.stored(request.args)

    def act(change: Change) -> int:
        calls.require_hold(call, change)
        effect = line(change.run, request.name)
        effect.tool = effect.tool or request.tool
        if effect.was_done_otherwise(args):
            why = report_other_args(change, effect, request)
            states.hold(change, Reason.EFFECT_CONFLICT, why)
        if _stands_for(effect).status == Effect.Status.DONE:
            return ALREADY_DONE
        _require_clear(change.run, effect, args, request.gated)
        effect.status, effect.verdict, effect.result = Effect.Status.BEGUN, None, None
        effect.begins += 1
        effect.begun_by, effect.begun_at = call.attempt, change.now
        effect.step = request.step or effect.step
        if not effect.approved:
            effect.summary = request.summary or effect.summary
        effect.args = effect.args or args
        change.record("effect.begun", [effect], name=effect.name, **values_of(effect))
        return effect.begins

    receipt = calls.perform(call, run_id, act)
    if receipt.repeated:
        clearance = _begin_again(call, receipt, request.name)
    else:
        clearance = Clearance(receipt.number != ALREADY_DONE, line(receipt.run, request.name))
    if not clearance.proceed and clearance.effect.was_done_otherwise(args):
        return Clearance(False, clearance.effect, _conflict_refusal(receipt.run, clearance.effect))
    return Clearance(clearance.proceed, _stands_for(clearance.effect))


def _stands_for(effect: Effect) -> Effect:
    """The earlier call that people said this one is, or else the effect itself."""
    if effect.status != Effect.Status.REPEAT:
        return effect
    return _stands_for(Effect.objects.get(run=effect.run_id, name=effect.same_as))


def values_of(effect: Effect) -> dict[str, object]:
    """History keeps these, because a later proposal replaces them in the ledger."""
    return {"summary": effect.summary, "args": exact_json.raw(effect.args)}


def report_other_args(change: Change, effect: Effect, request: schemas.EffectRequest) -> str:
    """Put both sets of arguments before people, and give the sentence that tells them."""
    effect.other_summary, effect.other_args = request.summary, exact_json.stored(request.args)
    asked = {"summary": request.summary, "args": exact_json.raw(effect.other_args)}
    # The arguments go in an event of their own, since no alert may be built from them.
    change.record("effect.asked_again", [effect], name=effect.name, **asked)
    why = f"{quoted(effect.name)} is done, and the agent asked for it again with other arguments."
    change.record(EventType.CONFLICT, name=effect.name, why=why)
    return why


def _conflict_refusal(run: Run, effect: Effect) -> Refusal:
    detail = (
        f"{quoted(effect.name)} is done, with other arguments, so the run was stopped for a "
        "person to compare them. If this is another action, give it a name of its own."
    )
    return calls.refusal("run_stopped", detail, run, reason=Reason.EFFECT_CONFLICT)


def _require_clear(run: Run, effect: Effect, args: str | None, asks_for_gate: bool) -> None:
    name = quoted(effect.name)
    if effect.status == Effect.Status.DENIED:
        detail = f"A person denied {name}. Go on without it, or stop the run and propose it anew."
        raise calls.refusal("effect_denied", detail, run)
    if effect.status == Effect.Status.REPEAT:
        detail = f"A person said that {name} is {quoted(effect.same_as)} again. Begin that one."
        raise calls.refusal("effect_denied", detail, run, same_as=effect.same_as)
    gated = asks_for_gate or gates.is_gated(run, effect, args)
    if effect.status not in NOT_YET_DONE:
        detail = (
            f"{name} has begun and its outcome is unknown. Report it, "
            "or stop the run so that a person settles it."
        )
        raise calls.refusal("effect_open", detail, run)
    if gated and not effect.approved:
        detail = f"{name} is gated. Stop the run with it proposed, and claim the approval."
        raise calls.refusal("approval_required", detail, run)
    if effect.was_edited_from(args) and not exact_json.same(effect.args, args):
        detail = f"A person edited the `args` of {name}. Only `approved_args` can begin."
        raise calls.refusal(
            "effect_changed", detail, run, approved_args=exact_json.raw(effect.args)
        )
    # A gated effect that was approved without arguments was approved to have none.
    if (gated or effect.args is not None) and not exact_json.same(effect.args, args):
        detail = (
            f"The `args` of {name} differ from those on record. Send the same ones, "
            "or stop the run and propose the new ones."
        )
        raise calls.refusal("effect_changed", detail, run)


def _begin_again(call: Call, receipt: Receipt, name: str) -> Clearance:
    """A repeated begin proceeds only while that same begin is open in the current attempt."""
    with changing(receipt.run.id, call.actor, call.agent) as change:
        effect = line(change.run, name)
        if _stands_for(effect).status == Effect.Status.DONE:
            return Clearance(False, effect)
        calls.require_hold(call, change)
        if effect.status != Effect.Status.BEGUN or effect.begins != receipt.number:
            detail = f"This begin of {quoted(name)} is over. Trying again takes a new request."
            raise calls.refusal("effect_not_open", detail, change.run)
        return Clearance(True, effect)


def finish(call: Call, run_id: UUID, request: schemas.Finish) -> Receipt:
    """Record an outcome. Any lease that the run ever issued may report one, at any time."""
    result = exact_json.stored(request.result)

    def act(change: Change) -> int:
        run = change.run
        if not 1 <= call.attempt <= run.attempt:
            raise calls.why_not_held(call, run)
        if calls.holds(call, run):
            run.hear(change.now)
        report = _report_done if request.outcome == "done" else _report_failed
        report(call, change, line(run, request.name), result)
        return call.attempt

    return calls.perform(call, run_id, act)


def _report_failed(call: Call, change: Change, effect: Effect, result: str | None) -> None:
    # After a restore, the ledger cannot tell which begin a report answers.
    own_begin = effect.begun_by == call.attempt and effect.status_in_backup is None
    if own_begin and effect.status == Effect.Status.FAILED:
        return
    if not (own_begin and effect.status in (Effect.Status.BEGUN, Effect.Status.IN_DOUBT)):
        calls.require_hold(call, change)
        detail = (
            f"{quoted(effect.name)} is {effect.status}. `failed` can only answer "
            "this attempt's own begin, while that is open."
        )
        raise calls.refusal("effect_not_open", detail, change.run)
    effect.status, effect.result = Effect.Status.FAILED, result
    report = {"name": effect.name, "reported_by": call.attempt, "result": exact_json.raw(result)}
    change.record("effect.failed", [effect], **report)
    _void_approval(change, effect)


def _report_done(call: Call, change: Change, effect: Effect, result: str | None) -> None:
    run = change.run
    if call.attempt in effect.done_by:
        return
    conflict = _conflict(run, effect, call.attempt, result)
    report = {"name": effect.name, "reported_by": call.attempt}
    was_done = effect.status == Effect.Status.DONE
    if was_done:
        # The first result stands in the ledger, and history keeps this one.
        report["result"] = exact_json.raw(result)
        if not conflict and (effect.done_by or run.status == Status.APPROVED):
            # It agrees with what is known, so the run stays exactly as people approved it.
            change.record("effect.confirmed", (), **report)
            return
    effect.result = (effect.result or result) if was_done else result
    effect.status, effect.done_by = Effect.Status.DONE, [*effect.done_by, call.attempt]
    effect.status_in_backup = None
    change.record("effect.done", [effect], **report)
    if conflict:
        change.record(EventType.CONFLICT, name=effect.name, why=conflict)
        if run.status == Status.RUNNING:
            states.hold(change, Reason.EFFECT_CONFLICT, conflict)
    _void_approval(change, effect)


def _conflict(run: Run, effect: Effect, attempt: int, result: str | None) -> str | None:
    """What a report of `done` contradicts, if anything."""
    report = f"Attempt {attempt} reported {quoted(effect.name)} done"
    if effect.is_correctable:
        return f"{report}, but a person had said that it did not happen."
    if effect.status in (Effect.Status.DENIED, Effect.Status.REPEAT):
        return f"{report}, but a person had not allowed it."
    if effect.begun_by > attempt:
        return f"{report}, but attempt {effect.begun_by} began it too. It may have happened twice."
    differs = result and effect.result and not exact_json.same(result, effect.result)
    if effect.done_by and (differs or effect.begun_by == attempt or max(effect.done_by) > attempt):
        return f"{report}, and so did attempt {effect.done_by[-1]}. It may have happened twice."
    never_cleared = not (effect.approved or effect.begins or effect.done_by)
    if never_cleared and gates.is_gated(run, effect, effect.args):
        return f"{report}, but it is gated and was never approved."
    return None


def _void_approval(change: Change, effect: Effect) -> None:
    if change.run.status == Status.APPROVED:
        why = f"A late report changed the side effect {quoted(effect.name)}."
        states.lapse(change, "voided", why)


def line(run: Run, name: str) -> Effect:
    """The effect of that name, new and unsaved if the ledger has none."""
    effect = find_by(run.effects.all(), "name", name)
    if effect is None:
        require_room(run.effects.count() + 1)
    return effect or Effect.new(run, name)


def require_room(effects: int) -> None:
    if effects > limits.EFFECTS:
        detail = f"A run holds {limits.EFFECTS:,} effects at most. Stop or complete it."
        raise Refusal("limit_reached", detail)
