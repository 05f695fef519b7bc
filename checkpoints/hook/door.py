"""From an HTTP request to its flat reply, with a record of how it was read."""

import logging

from django.db import DatabaseError, transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from pydantic import ValidationError

from checkpoints import schemas
from checkpoints.common import exact_json
from checkpoints.common.errors import Refusal
from checkpoints.common.responses import reply
from checkpoints.common.text import cut, decoded, storable
from checkpoints.credentials import tokens
from checkpoints.hook import body, fields, handling, instructions, replies, three_steps
from checkpoints.hook.fields import Fields
from checkpoints.hook.instructions import Instruction
from checkpoints.models import Agent, HookMessage, Run, Token

logger = logging.getLogger(__name__)

# For the agent's Connect page: how many messages, and how many characters of each.
KEPT = 50
BODY_SHOWN = 2000
HOW_TO_USE = (
    "This hook works, and GET changes nothing. POST a form or JSON with `key` (your name for the "
    "job) and `event`. The agent's Connect page in Runhold has steps to copy."
)


@csrf_exempt
def hook(request: HttpRequest, secret: str) -> HttpResponse:
    agent = tokens.agent_of(secret.strip(), Token.Kind.HOOK)
    if agent is None:
        detail = "This hook URL is wrong or was rotated. The agent's owner can issue a new one."
        status, document = replies.to_refusal(Refusal("not_found", detail), None, None)
        return reply(document, status)
    if request.method == "POST":
        return receive(agent, request)
    # A GET with fields comes from a flow that is set up wrongly. It would take a 200 as permission.
    is_a_look = request.method in ("GET", "HEAD") and request.GET.keys() <= {"soft"}
    is_a_look = is_a_look and not request.body
    detail = HOW_TO_USE
    if not is_a_look:
        detail = (
            f"This came as {request.method}, so nothing was saved. Set the step's method to POST."
        )
    _, document = replies.to_refusal(Refusal("method_not_allowed", detail), None, None)
    if not is_a_look:
        _log(agent, request, None, 405, document)
    events = ", ".join([*instructions.THREE_STEPS, *instructions.EVENTS])
    response = reply(document | {"events": events}, 200 if is_a_look else 405)
    response["Allow"] = "GET, HEAD, POST"
    return response


def receive(agent: Agent, request: HttpRequest) -> HttpResponse:
    instruction, soft = None, False
    try:
        charset = (request.content_params or {}).get("charset")
        sent = body.pairs(request.body, charset)
        # Some tools put each field in the URL and in the body too.
        query = [
            pair for pair in body.form(request.META.get("QUERY_STRING", "")) if pair not in sent
        ]
        given = fields.tidy(query + sent)
        soft = instructions.is_soft(given)
        rest = instructions.Rest(given)
        event = instructions.event_of(rest)
        if event in three_steps.STEPS:
            instruction = Instruction(event)
            status, document = three_steps.STEPS[event](agent, instruction, rest)
        else:
            instruction = instructions.read(event, rest)
            status, document = replies.to_handled(handling.handle(agent, instruction), instruction)
        if instruction.warnings:
            document["warning"] = " ".join(instruction.warnings)
    except Refusal as refusal:
        status, document = _refused(refusal, agent, instruction)
    except ValidationError as error:
        status, document = _refused(schemas.refusal_for(error.errors()), agent, instruction)
    if soft and status == 409:
        status = 200
    _log(agent, request, instruction, status, document)
    return reply(document, status)


def _refused(refusal: Refusal, agent: Agent, instruction: Instruction | None) -> tuple[int, Fields]:
    run = None
    if instruction:
        run = handling.find(Run.objects.select_related("agent"), agent, instruction)
    return replies.to_refusal(refusal, run, instruction)


def _log(
    agent: Agent,
    request: HttpRequest,
    instruction: Instruction | None,
    status: int,
    document: Fields,
) -> None:
    read_as = {}
    if instruction:
        parts = vars(instruction) | {"warnings": None, "has_attempt": None}
        read_as = {name: _brief(value) for name, value in parts.items() if value}
    try:
        with transaction.atomic():
            HookMessage.objects.create(
                agent=agent,
                content_type=storable(request.META.get("CONTENT_TYPE", ""))[:200],
                body=storable(
                    cut(decoded(request.body) or request.META.get("QUERY_STRING", ""), BODY_SHOWN)
                ),
                read_as=exact_json.dumps(read_as),
                status=status,
                proceed=document["proceed"],
                code=document["code"],
                message=storable(document["message"]),
                warning=storable(document.get("warning", "")),
            )
            older = agent.hook_messages.order_by("-id").values("id")[KEPT:]
            HookMessage.objects.filter(id__in=older).delete()
    except DatabaseError:
        # What the message did is already committed, so its sender must still get the reply.
        logger.exception("A hook message to %s could not be logged.", agent)


def _brief(value: object) -> str:
    if isinstance(value, dict | list):
        value = exact_json.dumps(value, ensure_ascii=False)
    return cut(str(value), 1000)
