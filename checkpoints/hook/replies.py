"""The flat reply. The same names are always there, so that later steps can be mapped to them."""

from checkpoints.common import exact_json
from checkpoints.common.errors import Refusal
from checkpoints.common.text import cut, quoted
from checkpoints.credentials.leases import NO_ATTEMPT
from checkpoints.hook.fields import Fields, flattened
from checkpoints.hook.handling import Handled
from checkpoints.hook.instructions import Instruction
from checkpoints.models import Effect, EventType, Run, find_by
from checkpoints.rules import progress

# Zapier shows no more of a message than this.
LONGEST = 250

TAKEN = {
    "start": "The run is open.",
    "checkpoint": "Saved.",
    "heartbeat": "The run is alive.",
    "effect_begin": "Go ahead, and then report effect_done or effect_failed.",
    "effect_done": "Recorded as done.",
    "effect_failed": "Recorded as not having happened.",
    "stop": "The run is held until a person approves.",
    "complete": "The run is completed.",
    "claim": "The run is yours. Send this reply's `attempt` with every later step.",
}
_BLANK = ["run_id", "status", "attempt", "last_step", "next_step", "idempotency_key", "review_url"]


def to_handled(handled: Handled, instruction: Instruction) -> tuple[int, Fields]:
    run = handled.run
    if handled.code == "already_done":
        result = flattened("result", _loaded(run.effects.get(name=instruction.effect).result))
        message = "This was done before. Do not do it again."
        return not_taken(run, instruction, message, handled.code, result)
    if handled.code == "duplicate":
        return taken(run, instruction, "This request_id was taken before.", handled.code)
    claimed = _claimed(run, instruction) if instruction.event == "claim" else {}
    return taken(run, instruction, TAKEN[instruction.event], more=claimed)


def taken(
    run: Run, instruction: Instruction, message: str, code: str = "ok", more: Fields | None = None
) -> tuple[int, Fields]:
    run.refresh_from_db()
    return 200, _reply(True, code, message) | _about(run, instruction) | (more or {})


def not_taken(
    run: Run, instruction: Instruction, message: str, code: str, more: Fields
) -> tuple[int, Fields]:
    _, reply = taken(run, instruction, message, code, more)
    return 409, reply | {"proceed": False}


def approval_of(run: Run) -> Fields:
    resumed = run.events.filter(type=EventType.RESUMED).latest("seq").details
    approvals = resumed["approved_by"]
    return {
        "attempt": resumed["attempt"],
        "approved_by": ", ".join(given["name"] for given in approvals),
        "comment": "\n".join(given["comment"] for given in approvals if given["comment"]),
    }


def to_refusal(
    refusal: Refusal, run: Run | None, instruction: Instruction | None
) -> tuple[int, Fields]:
    detail = refusal.detail
    if refusal.code == "lease_lost" and run and instruction:
        detail = (
            f"This message is for attempt {instruction.attempt}, and the run is in attempt "
            f"{run.attempt}. After a claim, send the `attempt` from its reply. "
            "If this is a replay, nothing is wrong."
        )
    elif (
        refusal.code == "approval_required"
        and instruction
        and instruction.event in ("claim", "take")
    ):
        # The API's wording holds the link, which a long base URL would push past the limit.
        detail = "A person must approve the run first. `review_url` is where."
    about = _about(run, instruction) if run and instruction else {}
    return refusal.status, _reply(False, refusal.code, detail) | about


def _reply(proceed: bool, code: str, text: str) -> Fields:
    head = {"proceed": proceed, "code": code, "message": cut(text, LONGEST, "…")}
    return head | dict.fromkeys(_BLANK, "")


def _about(run: Run, instruction: Instruction) -> Fields:
    effect = None
    if instruction.effect:
        effect = find_by(run.effects.only("run", "name"), "name", instruction.effect)
    # The attempt stands in for the lease, so only a claim that succeeds gives a new one.
    is_claim = instruction.event in ("claim", "take")
    return {
        "run_id": run.id,
        "status": run.status,
        "attempt": NO_ATTEMPT if is_claim else instruction.attempt,
        # `next_step` stays blank: a run that was opened through the hook has no plan.
        "last_step": progress.last_step_of(run) or "",
        "idempotency_key": effect.idempotency_key if effect else "",
        "review_url": run.review_url,
    }


def _claimed(run: Run, instruction: Instruction) -> Fields:
    run.refresh_from_db()
    reply = approval_of(run) | flattened("state", _loaded(progress.state_of(run)))
    effect = run.effects.filter(name=instruction.effect or _latest_proposed(run)).first()
    if effect:
        reply |= {"effect": effect.name, "idempotency_key": effect.idempotency_key}
        if effect.status == Effect.Status.DENIED:
            instruction.warnings.append(f"A person denied {quoted(effect.name)}. It cannot begin.")
        else:
            reply |= flattened("args", _loaded(effect.args))
    return reply


def _latest_proposed(run: Run) -> str | None:
    proposal = run.events.filter(type="effect.proposed").order_by("seq").last()
    if proposal is None:
        return None
    name: str = next(iter(proposal.details["effects"]))
    return name


def _loaded(stored: str | None) -> object:
    return exact_json.loads(stored or "null")
