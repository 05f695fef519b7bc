"""Carries a message out, whole or not at all, with the functions that the API uses."""

import json
from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import QuerySet

from checkpoints import schemas
from checkpoints.common import exact_json, keys
from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted
from checkpoints.hook import fields
from checkpoints.hook.instructions import OPENING, Instruction
from checkpoints.models import Agent, Effect, IdempotencyRecord, Run, find_by
from checkpoints.rules import progress
from checkpoints.transitions import calls, claim, ledger, saving, work
from checkpoints.transitions.calls import Call, Receipt
from checkpoints.transitions.change import locked


@dataclass(frozen=True)
class Handled:
    run: Run
    # `ok`, `duplicate` or `already_done`.
    code: str = "ok"


def handle(agent: Agent, instruction: Instruction) -> Handled:
    call = Call(agent, instruction.attempt)
    if instruction.event == "claim":
        return _claim(call, instruction)
    with transaction.atomic():
        run, is_new = open_or_lock(call, instruction, _opening(instruction))
        _use_stored_name(run, instruction)
        call = _reporting_attempt(call, run, instruction)
        if instruction.goal and instruction.goal != run.goal:
            instruction.warnings.append("`goal` was ignored: a run keeps the goal that opened it.")
        if _is_repeat(call, run, instruction):
            return _repeat(call, run, instruction)
        if instruction.event == "start" and not is_new:
            raise calls.refusal("run_exists", f"The key {quoted(run.key)} was used before.", run)
        _save(call, run, instruction, is_new)
        clearance = _act(call, run, instruction)
        if clearance is None or clearance.proceed:
            calls.remember(_keyed(call, run, instruction), Receipt(run, instruction.attempt))
            return Handled(run)
        if clearance.refusal is None:
            # A refusal changes nothing, and neither does "already done".
            transaction.set_rollback(True)
            return Handled(run, "already_done")
    # The begin stopped the run, and that is committed by now.
    raise clearance.refusal


def find(runs: QuerySet[Run], agent: Agent, instruction: Instruction) -> Run | None:
    """Only runs that were opened through this door: the others are held by leases."""
    theirs = runs.filter(agent=agent, via_hook=True)
    if instruction.key:
        return find_by(theirs, "key", instruction.key)
    return theirs.filter(id=instruction.run_id).first() if instruction.run_id else None


def _use_stored_name(run: Run, instruction: Instruction) -> None:
    """From here on, the message names its effect as the ledger spells it."""
    if instruction.effect:
        effect = find_by(run.effects.only("run", "name"), "name", instruction.effect)
        instruction.effect = effect.name if effect else instruction.effect


def require(runs: QuerySet[Run], agent: Agent, instruction: Instruction) -> Run:
    run = find(runs, agent, instruction)
    if run is None:
        raise _unknown(instruction)
    return run


def _opening(instruction: Instruction) -> schemas.Start | None:
    if instruction.event not in OPENING or instruction.attempt != 1 or not instruction.key:
        return None
    state = instruction.state if instruction.event == "start" else None
    goal = instruction.goal or instruction.key
    return schemas.Start(goal=goal, key=instruction.key, state=state or None)


def open_or_lock(
    call: Call, instruction: Instruction, start: schemas.Start | None
) -> tuple[Run, bool]:
    """The run, and whether it is new."""
    if run := find(locked(), call.agent, instruction):
        return run, False
    if start is None:
        raise _unknown(instruction)
    try:
        return work.start(call, start, via_hook=True).run, True
    except Refusal:
        # Two first messages came at once, or the key is not this door's.
        if run := find(locked(), call.agent, instruction):
            return run, False
        detail = (
            f"The key {quoted(instruction.key)} was used before, and not by a run open to the hook."
        )
        raise Refusal("run_exists", detail) from None


def _reporting_attempt(call: Call, run: Run, instruction: Instruction) -> Call:
    """A report that names no attempt is from the one that began the effect, if only one did."""
    if instruction.has_attempt or instruction.event != "effect_done" or run.attempt == 1:
        return call
    began = run.events.filter(type="effect.begun").values_list("data", flat=True)
    begins = map(json.loads, began.filter(data__contains=json.dumps(instruction.effect)))
    attempts = {begin["attempt"] for begin in begins if begin["name"] == instruction.effect}
    if len(attempts) != 1 or attempts == {1}:
        return call
    [instruction.attempt] = attempts
    instruction.warnings.append(f"`attempt` is missing, and was taken to be {instruction.attempt}.")
    return replace(call, attempt=instruction.attempt)


def _unknown(instruction: Instruction) -> Refusal:
    name = quoted(instruction.key or instruction.run_id)
    cure = "Check `key`. Only ask, start and checkpoint, in attempt 1, open a run."
    return Refusal("not_found", f"No run {name} was opened through this hook. {cure}")


def _save(call: Call, run: Run, instruction: Instruction, is_new: bool) -> None:
    """Keep the message's note and state, whatever its event."""
    state = None
    # A start has just stored its state as the run's input.
    if instruction.state and not (is_new and instruction.event == "start"):
        state = _changed_state(run, instruction.state)
    note = schemas.Note(**instruction.note) if instruction.note else None
    if instruction.event == "checkpoint":
        save = schemas.Save(step=instruction.step, state=state, note=note)
        saving.save_checkpoint(call, run.id, save)
    # A flow that has lost the run can still report an effect, so its note is skipped, not refused.
    elif (state or note) and calls.holds(call, run):
        save = schemas.Save(step=instruction.step, kind="quick", state=state, note=note)
        saving.save_checkpoint(call, run.id, save)
    elif state or note:
        instruction.warnings.append("The note and state were not saved: this flow lost the run.")


def _changed_state(run: Run, given: fields.Fields) -> fields.Fields | None:
    """The run's state with the given fields merged in, or None if they change nothing."""
    earlier = exact_json.loads(progress.state_of(run) or "{}")
    if not isinstance(earlier, dict):
        earlier = {"state": earlier}
    state = fields.merged(earlier, given)
    return None if state == earlier else state


def _act(call: Call, run: Run, instruction: Instruction) -> ledger.Clearance | None:
    """Carry out the event. Only a begin gives a clearance, which says whether to go ahead."""
    name, summary = instruction.effect or "", instruction.summary
    match instruction.event:
        case "heartbeat":
            work.heartbeat(call, run.id)
        case "effect_begin":
            args = _args(run, instruction)
            begin = schemas.Begin(name=name, step=instruction.step, summary=summary, args=args)
            return ledger.begin(call, run.id, begin)
        case "effect_done" | "effect_failed":
            outcome = instruction.event.removeprefix("effect_")
            report = {"name": name, "outcome": outcome, "result": instruction.result or None}
            ledger.finish(call, run.id, schemas.Finish.model_validate(report))
        case "stop":
            proposal = {"name": name, "summary": summary, "args": instruction.args or None}
            stop = {"reason": instruction.reason, "detail": instruction.detail}
            more = {"not_before": instruction.not_before, "proposed": [proposal] if name else []}
            work.stop(call, run.id, schemas.Stop.model_validate(stop | more))
        case "complete":
            work.complete(call, run.id, schemas.Complete())
    return None


def _args(run: Run, instruction: Instruction) -> object:
    """The arguments on record, if the message gives none or gives the same ones as text."""
    stored = run.effects.filter(name=instruction.effect).values_list("args", flat=True).first()
    if stored is None:
        return instruction.args or None
    recorded = exact_json.loads(stored)
    if not instruction.args:
        return recorded
    if isinstance(recorded, dict) and fields.alike(recorded, instruction.args):
        return recorded
    return instruction.args


def _claim(call: Call, instruction: Instruction) -> Handled:
    run = require(Run.objects.all(), call.agent, instruction)
    _use_stored_name(run, instruction)
    receipt = claim.claim(_keyed(call, run, instruction), run.id)
    if receipt.repeated:
        # Unlike the API's random keys, a request_id comes back when a whole flow is replayed.
        detail = "This request_id has claimed the run before, so this flow must not go on."
        raise calls.refusal("duplicate", detail, receipt.run)
    return Handled(receipt.run)


def _keyed(call: Call, run: Run, instruction: Instruction) -> Call:
    if instruction.request_id is None:
        return call
    attempt = None if instruction.event == "claim" else instruction.attempt
    about = (run.id, attempt, instruction.event, instruction.step, instruction.effect)
    return replace(call, key=keys.digest("hook", instruction.request_id, *about))


def _is_repeat(call: Call, run: Run, instruction: Instruction) -> bool:
    key = _keyed(call, run, instruction).key
    if key is None or not IdempotencyRecord.objects.filter(key=key).exists():
        return False
    if instruction.event != "effect_begin":
        return True
    # Other arguments for a done effect are no repeat, whatever the request_id says.
    effect = run.effects.get(name=instruction.effect)
    return not effect.was_done_otherwise(exact_json.stored(_args(run, instruction)))


def _repeat(call: Call, run: Run, instruction: Instruction) -> Handled:
    if instruction.event != "effect_begin":
        return Handled(run, "duplicate")
    # The first flow may have paid already, so a repeated begin never proceeds.
    status = run.effects.get(name=instruction.effect).status
    if status == Effect.Status.DONE:
        return Handled(run, "already_done")
    if not calls.holds(call, run):
        raise calls.why_not_held(call, run)
    code = "effect_open" if status == Effect.Status.BEGUN else "effect_not_open"
    detail = (
        f"This request_id began {quoted(instruction.effect)} before, so this flow must not go on."
    )
    raise calls.refusal(code, detail, run)
