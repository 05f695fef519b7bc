"""The short flow: `ask` proposes one effect, `take` clears it, and `finish` reports it."""

from dataclasses import replace

from django.db import transaction

from checkpoints import schemas
from checkpoints.common import exact_json, keys
from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted
from checkpoints.credentials import leases
from checkpoints.hook import fields, handling, instructions, mappings, replies
from checkpoints.hook.fields import Fields, flattened
from checkpoints.hook.instructions import Instruction, Rest
from checkpoints.models import Agent, Effect, IdempotencyRecord, Payload, Run
from checkpoints.transitions import calls, claim, ledger, work
from checkpoints.transitions.calls import Call, Receipt
from checkpoints.transitions.change import locked

QUESTION = "answer"
Reply = tuple[int, Fields]


def ask(agent: Agent, instruction: Instruction, rest: Rest) -> Reply:
    start, stop = _read_ask(instruction, rest)
    call = Call(agent, attempt=1)
    with transaction.atomic():
        run, is_new = handling.open_or_lock(call, instruction, start)
        if is_new:
            work.stop(call, run.id, stop)
            return replies.taken(
                run, instruction, "Asked. The run is held until a person approves."
            )
        if differing := _differing_field(run, start, stop):
            detail = (
                f"The key {quoted(run.key)} was asked before with another `{differing[:60]}`. "
                "Nothing was changed. Give this job a key of its own."
            )
            raise calls.refusal("run_exists", detail, run)
    return replies.taken(
        run, instruction, f"This was asked before. The run is {run.status}.", "duplicate"
    )


def take(agent: Agent, instruction: Instruction, rest: Rest) -> Reply:
    instruction.key, instruction.run_id = rest.key_or_run_id()
    instruction.warnings += instructions.ignoring(rest)
    with transaction.atomic():
        run = handling.require(locked(), agent, instruction)
        call = Call(agent, claim.claim(Call(agent), run.id).number)
        effect = _the_effect(run)
        instruction.effect, instruction.attempt = effect.name, call.attempt
        if effect.status in (Effect.Status.DONE, Effect.Status.DENIED):
            work.complete(call, run.id, schemas.Complete())
        else:
            args = exact_json.loads(effect.args or "null")
            ledger.begin(call, run.id, schemas.Begin(name=effect.name, args=args))
    told = replies.approval_of(run) | {"answer": answer_of(run), "permit": ""}
    if effect.status == Effect.Status.DONE:
        message = "This was done before. Do not do it again. The run is completed."
        told |= flattened("result", exact_json.loads(effect.result or "null"))
        return replies.not_taken(run, instruction, message, "already_done", told)
    if effect.status == Effect.Status.DENIED:
        message = "A person denied this. Do not do it. The run is completed."
        return replies.not_taken(run, instruction, message, "effect_denied", told)
    told |= {"permit": leases.permit(run.id, call.attempt), "effect": effect.name}
    told |= flattened("args", args)
    return replies.taken(run, instruction, "Go ahead, and then send `permit` to finish.", more=told)


def finish(agent: Agent, instruction: Instruction, rest: Rest) -> Reply:
    permit = rest.text("permit")
    proved = leases.proved_by_permit(permit or "")
    if proved is None:
        cure = "Send the `permit` from the reply of a take that proceeded."
        raise Refusal(
            "invalid", f"`permit` is {'not one of ours' if permit else 'missing'}. {cure}"
        )
    instruction.run_id, instruction.attempt = proved
    outcome = instructions.choice("outcome", rest.text("outcome") or "done", ["done", "failed"])
    instruction.result = fields.merged(rest.group("result"), rest.fields)
    instruction.warnings += mappings.warnings(instruction.result)
    call = Call(agent, instruction.attempt)
    once = replace(call, key=keys.digest("hook finish", *proved, outcome))
    with transaction.atomic():
        run = handling.require(locked(), agent, instruction)
        effect = _the_effect(run)
        instruction.effect = effect.name
        if IdempotencyRecord.objects.filter(key=once.key).exists():
            return replies.taken(run, instruction, "This was reported before.", "duplicate")
        holds = calls.holds(call, run)
        report = {"name": effect.name, "outcome": outcome, "result": instruction.result or None}
        ledger.finish(call, run.id, schemas.Finish.model_validate(report))
        calls.remember(once, Receipt(run, call.attempt))
        message = _end(call, run, effect, outcome) if holds else "Recorded, as a late report."
    return replies.taken(run, instruction, message)


STEPS = {"ask": ask, "take": take, "finish": finish}


def answer_of(run: Run) -> object:
    answers = exact_json.loads(Payload.objects.values_list("answers", flat=True).get(run=run))
    return answers.get(QUESTION, "")


def _end(call: Call, run: Run, effect: Effect, outcome: str) -> str:
    if outcome == "done":
        work.complete(call, run.id, schemas.Complete())
        return "Recorded as done. The run is completed."
    # Proposed again, so that the approver can also deny it or mend its values.
    args = exact_json.loads(effect.args or "null")
    again = schemas.Proposal(name=effect.name, args=args, editable=effect.editable)
    detail = "The flow reported that it did not happen."
    work.stop(call, run.id, schemas.Stop(reason="error", detail=detail, proposed=[again]))
    return "Recorded as not having happened. The run is held until a person approves."


def _the_effect(run: Run) -> Effect:
    effects = list(run.effects.all()[:2])
    if len(effects) != 1:
        detail = "take and finish are for a run with one effect. Use claim and effect_begin here."
        raise Refusal("invalid", detail)
    return effects[0]


def _read_ask(instruction: Instruction, rest: Rest) -> tuple[schemas.Start, schemas.Stop]:
    instruction.key = rest.name("key")
    if instruction.key is None:
        raise instructions.missing_key()
    instruction.warnings = mappings.warnings(rest.fields)
    instruction.effect = rest.name("effect") or "action"
    instruction.summary = rest.text("summary") or ""
    instruction.goal = rest.text("goal") or instruction.summary or instruction.key
    editable = [fields.word(name) for name in fields.as_names(rest.take("editable"))]
    question, options = rest.text("question"), fields.as_names(rest.take("options"))
    if options and not question:
        raise Refusal("invalid", "`options` needs a `question` for them to answer.")
    labels = _labels(rest.take("labels"))
    args = instruction.args = fields.merged(rest.group("args"), rest.fields)
    mappings.refuse_failed({**args, "labels": labels})
    if absent := [name for name in editable if name not in args]:
        # A field that is blank for this job is absent, which must not halt the flow.
        instruction.warnings.append(f"`editable` names {quoted(absent[0])}, which has no value.")
    proposal = schemas.Proposal(
        name=instruction.effect,
        summary=instruction.summary,
        args=args or None,
        editable=[name for name in dict.fromkeys(editable) if name in args],
    )
    asked = [schemas.Question(id=QUESTION, text=question, options=options)] if question else []
    start = schemas.Start(goal=instruction.goal, key=instruction.key, labels=labels)
    return start, schemas.Stop(reason="needs_approval", proposed=[proposal], questions=asked)


def _labels(given: object) -> dict[str, str]:
    if isinstance(given, dict):
        return {name: fields.as_text("labels", value) for name, value in given.items()}
    labels = {}
    for line in fields.as_lines(given) if given is not None else []:
        name, colon, value = line.partition(":")
        if not colon:
            raise Refusal("invalid", f"`labels` has {quoted(line)}. Give one `name: value` a line.")
        if value.strip():
            labels[name.strip()] = value.strip()
    return labels


def _differing_field(run: Run, start: schemas.Start, stop: schemas.Stop) -> str | None:
    """Compared with the first ask as history has it, because people may have edited it since."""
    first = {event.type: exact_json.loads(event.data) for event in run.events.filter(seq__lte=3)}
    if "effect.proposed" not in first:
        return "event"
    [proposal], proposed = stop.proposed, first["effect.proposed"]
    if proposal.name not in proposed["args"]:
        return "effect"
    was, now = (args or {} for args in (proposed["args"][proposal.name], proposal.args))
    for name in was | now:
        if not fields.alike({name: was.get(name)}, {name: now.get(name)}):
            return str(name)
    [asked] = first.get("question.asked", {}).get("questions") or [{}]
    [asking] = [question.model_dump() for question in stop.questions] or [{}]
    pairs = {
        "summary": (proposed["summaries"][proposal.name], proposal.summary),
        "goal": (run.goal, start.goal),
        "editable": (
            set(proposed.get("editable", {}).get(proposal.name, [])),
            set(proposal.editable),
        ),
        "question": (asked.get("text"), asking.get("text")),
        "options": (asked.get("options"), asking.get("options")),
        "labels": (set(run.labels), {f"{name}:{value}" for name, value in start.labels.items()}),
    }
    return next((name for name, (before, given) in pairs.items() if before != given), None)
