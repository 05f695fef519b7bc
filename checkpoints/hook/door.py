"""From an HTTP request to its flat reply, with a record of how it was read."""

import logging
from dataclasses import asdict

from django.db import DatabaseError, transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods
from pydantic import ValidationError

from checkpoints import exact_json, inputs, tokens
from checkpoints.errors import Refusal
from checkpoints.hook import body, fields, handling, replies
from checkpoints.hook import message as messages
from checkpoints.hook.fields import Fields
from checkpoints.hook.message import Message
from checkpoints.http import reply
from checkpoints.models import Agent, HookMessage, Run, Token
from checkpoints.text import cut, decoded, storable

logger = logging.getLogger(__name__)

KEPT = 50
SHOWN = 2000
HOW_TO_USE = (
    "This hook works, and GET changes nothing. POST a form or JSON with `key` (your name for the "
    "job) and `event`. The agent's Connect page in Runhold has steps to copy."
)


@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def hook(request: HttpRequest, secret: str) -> HttpResponse:
    agent = tokens.agent_of(secret.strip(), Token.Kind.HOOK)
    if agent is None:
        detail = "This hook URL is wrong or was rotated. The agent's owner can issue a new one."
        status, document = replies.to_refusal(Refusal("not_found", detail), None, None)
        return reply(document, status)
    if request.method == "POST":
        return receive(agent, request)
    _, document = replies.to_refusal(Refusal("method_not_allowed", HOW_TO_USE), None, None)
    # With fields, this is a flow set to GET by mistake, which must not take 200 as permission.
    has_fields = any(name != "soft" for name in request.GET)
    response = reply(document | {"events": ", ".join(messages.EVENTS)}, 405 if has_fields else 200)
    response["Allow"] = "GET, HEAD, POST"
    return response


def receive(agent: Agent, request: HttpRequest) -> HttpResponse:
    message, soft = None, False
    try:
        charset = (request.content_params or {}).get("charset")
        query = body.form(request.META.get("QUERY_STRING", ""))
        given = fields.tidy(query + body.pairs(request.body, charset))
        soft = messages.is_soft(given)
        message = messages.read(given)
        status, document = replies.to_outcome(handling.handle(agent, message), message)
    except (Refusal, ValidationError) as error:
        refusal = error if isinstance(error, Refusal) else inputs.refusal_for(error.errors())
        run = (
            handling.find(Run.objects.select_related("agent"), agent, message) if message else None
        )
        status, document = replies.to_refusal(refusal, run, message)
    status = 200 if soft and status == 409 else status
    _log(agent, request, message, status, document)
    return reply(document, status)


def _log(
    agent: Agent, request: HttpRequest, message: Message | None, status: int, document: Fields
) -> None:
    read = {name: value for name, value in asdict(message).items() if value} if message else {}
    try:
        with transaction.atomic():
            HookMessage.objects.create(
                agent=agent,
                content_type=storable(request.META.get("CONTENT_TYPE", ""))[:200],
                body=cut(storable(decoded(request.body[: SHOWN * 4])), SHOWN),
                read_as=exact_json.dumps({name: _brief(value) for name, value in read.items()}),
                status=status,
                proceed=document["proceed"],
                code=document["code"],
                message=storable(document["message"]),
            )
            older = agent.hook_messages.order_by("-id").values("id")[KEPT:]
            HookMessage.objects.filter(id__in=older).delete()
    except DatabaseError:
        # The message itself is committed, and its sender must hear so.
        logger.exception("A hook message to %s could not be logged.", agent)


def _brief(value: object) -> str:
    text = exact_json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
    return cut(str(text), 1000)
