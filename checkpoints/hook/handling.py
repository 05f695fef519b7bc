"""Carries a message out, whole or not at all, with the functions that the API uses."""

from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import QuerySet

from checkpoints import exact_json, inputs, keys, progress
from checkpoints.errors import Refusal
from checkpoints.hook import fields
from checkpoints.hook.message import OPENING, Message
from checkpoints.models import Agent, Effect, IdempotencyRecord, Run, find_by
from checkpoints.text import quoted
from checkpoints.transitions import calls, claim, ledger, work
from checkpoints.transitions.calls import Call, Receipt
from checkpoints.transitions.change import locked


@dataclass(frozen=True)
class Outcome:
    run: Run
    # `ok`, `duplicate` or `already_done`.
    code: str = "ok"


def handle(agent: Agent, message: Message) -> Outcome:
    call = Call(agent, message.attempt)
    if message.event == "claim":
        return _claim(call, message)
    with transaction.atomic():
        run, is_new = _open_or_lock(call, message)
        _use_stored_name(run, message)
        if _is_repeat(call, run, message):
            return _repeat(call, run, message)
        if message.event == "start" and not is_new:
            raise calls.refusal("run_exists", f"The key {quoted(run.key)} was used before.", run)
        _save(call, run, message, is_new)
        clearance = _act(call, run, message)
        if clearance is None or clearance.proceed:
            calls.remember(_keyed(call, run, message), Receipt(run, message.attempt))
            return Outcome(run)
        if clearance.refusal is None:
            # A refusal changes nothing, and neither does "already done".
            transaction.set_rollback(True)
            return Outcome(run, "already_done")
    # The begin stopped the run, and that is committed by now.
    raise clearance.refusal


def find(runs: QuerySet[Run], agent: Agent, message: Message) -> Run | None:
    """Only runs that were opened through this door: the others are held by leases."""
    theirs = runs.filter(agent=agent, via_hook=True)
    if message.key:
        return find_by(theirs, "key", message.key)
    return theirs.filter(id=message.run_id).first() if message.run_id else None


def _use_stored_name(run: Run, message: Message) -> None:
    """From here on, the message names its effect as the ledger spells it."""
    if message.effect:
        effect = find_by(run.effects.only("run", "name"), "name", message.effect)
        message.effect = effect.name if effect else message.effect


def _open_or_lock(call: Call, message: Message) -> tuple[Run, bool]:
    if run := find(locked(), call.agent, message):
        return run, False
    if message.event not in OPENING or message.attempt != 1 or not message.key:
        raise _unknown(message)
    state = message.state if message.event == "start" else None
    start = inputs.Start(goal=message.goal or message.key, key=message.key, state=state or None)
    try:
        return work.start(call, start, via_hook=True).run, True
    except Refusal:
        # Two first messages came at once, or the key is not this door's.
        if run := find(locked(), call.agent, message):
            return run, False
        detail = (
            f"The key {quoted(message.key)} was used before, and not by a run open to the hook."
        )
        raise Refusal("run_exists", detail) from None


def _unknown(message: Message) -> Refusal:
    name = quoted(message.key or message.run_id)
    cure = "Check `key`. Only start and checkpoint, in attempt 1, open a run."
    return Refusal("not_found", f"No run {name} was opened through this hook. {cure}")


def _save(call: Call, run: Run, message: Message, is_new: bool) -> None:
    """Keep the message's note and state, whatever its event."""
    state = None
    if message.state and not (is_new and message.event == "start"):
        earlier = exact_json.loads(progress.state_of(run) or "{}")
        earlier = earlier if isinstance(earlier, dict) else {"state": earlier}
        state = fields.merged(earlier, message.state)
        state = None if state == earlier else state
    note = inputs.Note(**message.note) if message.note else None
    if message.event == "checkpoint":
        work.save_checkpoint(call, run.id, inputs.Save(step=message.step, state=state, note=note))
    # A late report is a fact about the world, and must land even if its note cannot.
    elif (state or note) and calls.holds(call, run):
        save = inputs.Save(step=message.step, kind="quick", state=state, note=note)
        work.save_checkpoint(call, run.id, save)


def _act(call: Call, run: Run, message: Message) -> ledger.Clearance | None:
    """Only a begin has an answer."""
    name, summary = message.effect or "", message.summary
    match message.event:
        case "heartbeat":
            work.heartbeat(call, run.id)
        case "effect_begin":
            args = _args(run, message)
            begin = inputs.Begin(name=name, step=message.step, summary=summary, args=args)
            return ledger.begin(call, run.id, begin)
        case "effect_done" | "effect_failed":
            outcome = message.event.removeprefix("effect_")
            report = {"name": name, "outcome": outcome, "result": message.result or None}
            ledger.finish(call, run.id, inputs.Finish.model_validate(report))
        case "stop":
            proposal = {"name": name, "summary": summary, "args": message.args or None}
            stop = {"reason": message.reason, "detail": message.detail}
            more = {"not_before": message.not_before, "proposed": [proposal] if name else []}
            work.stop(call, run.id, inputs.Stop.model_validate(stop | more))
        case "complete":
            work.complete(call, run.id, inputs.Complete())
    return None


def _args(run: Run, message: Message) -> object:
    """The arguments on record, if the message gives none or gives the same ones as text."""
    stored = run.effects.filter(name=message.effect).values_list("args", flat=True).first()
    if stored is None:
        return message.args or None
    recorded = exact_json.loads(stored)
    if not message.args or (isinstance(recorded, dict) and fields.alike(recorded, message.args)):
        return recorded
    return message.args


def _claim(call: Call, message: Message) -> Outcome:
    if (run := find(Run.objects.all(), call.agent, message)) is None:
        raise _unknown(message)
    _use_stored_name(run, message)
    receipt = claim.claim(_keyed(call, run, message), run.id)
    if receipt.repeated:
        # Unlike the API's random keys, a request_id comes back when a whole flow is replayed.
        detail = "This request_id has claimed the run before, so this flow must not go on."
        raise calls.refusal("duplicate", detail, receipt.run)
    return Outcome(receipt.run)


def _keyed(call: Call, run: Run, message: Message) -> Call:
    if message.request_id is None:
        return call
    attempt = None if message.event == "claim" else message.attempt
    about = (run.id, attempt, message.event, message.step, message.effect)
    return replace(call, key=keys.digest("hook", message.request_id, *about))


def _is_repeat(call: Call, run: Run, message: Message) -> bool:
    key = _keyed(call, run, message).key
    if key is None or not IdempotencyRecord.objects.filter(key=key).exists():
        return False
    if message.event != "effect_begin":
        return True
    # Other arguments for a done effect are no repeat, whatever the request_id says.
    effect = run.effects.get(name=message.effect)
    return not effect.was_done_otherwise(exact_json.stored(_args(run, message)))


def _repeat(call: Call, run: Run, message: Message) -> Outcome:
    if message.event != "effect_begin":
        return Outcome(run, "duplicate")
    # The first flow may have paid already, so a repeated begin never proceeds.
    status = run.effects.get(name=message.effect).status
    if status == Effect.Status.DONE:
        return Outcome(run, "already_done")
    if not calls.holds(call, run):
        raise calls.why_not_held(call, run)
    code = "effect_open" if status == Effect.Status.BEGUN else "effect_not_open"
    detail = f"This request_id began {quoted(message.effect)} before, so this flow must not go on."
    raise calls.refusal(code, detail, run)
