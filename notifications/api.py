"""REST hooks: a tool such as Zapier subscribes to one agent's events with that agent's token."""

from typing import Any, Literal

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from ninja import Query, Router
from pydantic import Field
from typing_extensions import TypedDict

from checkpoints import schemas
from checkpoints.api.base import AgentRequest, bearer
from checkpoints.api.documents import answers
from checkpoints.common import keys
from checkpoints.common.errors import Refusal
from checkpoints.common.responses import reply
from checkpoints.models import Event, EventType
from notifications.models import Channel
from notifications.rendering import messages
from notifications.transports.webhook import TRANSPORT, payload

router = Router()

MOST_SUBSCRIPTIONS = 50
SAMPLES = 3
RECENT_RUNS = 500

Subscribable = Literal["run.stopped", "run.approved", "run.completed"]


class Subscribe(schemas.Input):
    url: schemas.Text = Field(max_length=2000)
    event: Subscribable


class Subscription(TypedDict):
    id: int
    event: str
    secret: str


@router.post("/subscriptions", response=answers({201: Subscription}))
@transaction.atomic
def subscribe(request: AgentRequest, body: Subscribe) -> HttpResponse:
    """Have one type of this agent's events posted to a URL. A 410 from it ends the subscription."""
    channel = Channel(
        name=f"Subscription to {body.event}",
        kind=TRANSPORT.name,
        origin=Channel.Origin.SUBSCRIPTION,
        agent=request.auth,
        token=request.auth.tokens.get(digest=keys.digest(bearer(request))),
        target=body.url,
        events=[body.event],
    )
    try:
        TRANSPORT.prepare(channel)
    except ValidationError as error:
        raise Refusal("invalid", f"`url`: {error.messages[0]}") from None
    if refused := TRANSPORT.warning(channel):
        raise Refusal("invalid", f"`url`: {refused}")

    live = list(_own(request).filter(enabled=True))
    # A retried request must not make the Zap run twice.
    same = [each for each in live if _wish(each) == _wish(channel)]
    if same:
        channel = same[0]
    elif len(live) >= MOST_SUBSCRIPTIONS:
        detail = f"An agent has {MOST_SUBSCRIPTIONS} subscriptions at most. Delete one first."
        raise Refusal("limit_reached", detail)
    else:
        channel.save()
    return reply(Subscription(id=channel.pk, event=body.event, secret=channel.secret), 201)


@router.delete("/subscriptions/{subscription_id}", response=answers({204: None}))
def unsubscribe(request: AgentRequest, subscription_id: int) -> HttpResponse:
    """End a subscription."""
    deleted, _ = _own(request).filter(pk=subscription_id).delete()
    if not deleted:
        raise Refusal("not_found", f"This agent has no subscription {subscription_id}.")
    return HttpResponse(status=204)


@router.get("/alerts", response=answers({200: list[dict[str, Any]]}))
def list_alerts(request: AgentRequest, type: Query[Subscribable]) -> HttpResponse:
    """The latest few events of one type, in exactly the shape that a subscription gets."""
    recent = request.auth.runs.filter(is_trial=False).values("id")[:RECENT_RUNS]
    events = Event.objects.filter(run__in=recent, type=EventType(type)).order_by("-id")[:SAMPLES]
    told = ((f"evt_{event.pk}", messages.about(event)) for event in events)
    return reply([payload(id, message, TRANSPORT.word(message, "")) for id, message in told])


def _wish(channel: Channel) -> object:
    return channel.token_id, channel.target, channel.events


def _own(request: AgentRequest) -> QuerySet[Channel]:
    return Channel.objects.filter(agent=request.auth, origin=Channel.Origin.SUBSCRIPTION)
