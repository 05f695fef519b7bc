"""An agent's Connect page: its tokens, set-ups to copy, and its latest hook messages."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods

from checkpoints.admin.pages import page
from checkpoints.common import clock, presses
from checkpoints.credentials import tokens
from checkpoints.hook.door import KEPT
from checkpoints.models import Agent, Token
from checkpoints.selectors import visibility

PRIVATE_NAMES = (".localhost", ".local", ".internal", ".lan", ".home.arpa", ".test")


@require_http_methods(["GET", "HEAD", "POST"])
def connect(request: HttpRequest, agent_id: int) -> HttpResponse:
    agent = get_object_or_404(visibility.agents_seen_by(visibility.person_of(request)), pk=agent_id)
    if request.method != "POST":
        return show(request, agent, {})
    if not visibility.manages(visibility.person_of(request), agent):
        raise PermissionDenied
    with presses.one_at_a_time(request):
        return repeated(request) or _change_tokens(request, agent)


def secrets_of(request: HttpRequest) -> dict[Token.Kind, str]:
    return {kind: tokens.secret_from(kind, presses.derived(request, kind)) for kind in Token.Kind}


def repeated(request: HttpRequest) -> HttpResponse | None:
    """The answer to a press that has already issued its tokens."""
    found = {secret: tokens.find(secret) for secret in secrets_of(request).values()}
    issued = {secret: token for secret, token in found.items() if token}
    if not issued:
        return None
    agent = next(iter(issued.values())).agent
    if all(presses.is_double_click(t.created_at) and not t.revoked_at for t in issued.values()):
        return show(request, agent, {Token.Kind(t.kind): secret for secret, t in issued.items()})
    messages.info(request, "That was done before, so nothing new was issued.")
    return redirect("admin:checkpoints_agent_connect", agent.pk)


def _change_tokens(request: HttpRequest, agent: Agent) -> HttpResponse:
    kind = request.POST.get("issue")
    if chosen := request.POST.get("revoke") or request.POST.get("rotate"):
        if token := _live_token(agent, chosen):
            token.revoked_at = clock.now()
            token.save()
            messages.success(request, f"{token} is revoked.")
            kind = token.kind if "rotate" in request.POST else None
        else:
            messages.info(request, "That token is no longer live, so nothing was changed.")
    if kind not in Token.Kind.values:
        return redirect("admin:checkpoints_agent_connect", agent.pk)
    wanted = Token.Kind(kind)
    return show(request, agent, {wanted: tokens.issue(agent, wanted, secrets_of(request)[wanted])})


def _live_token(agent: Agent, chosen: str) -> Token | None:
    return next((t for t in agent.tokens.filter(revoked_at=None) if str(t.pk) == chosen), None)


def is_private(url: str) -> bool:
    """Whether the address is plainly out of the internet's reach. No name is looked up."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(PRIVATE_NAMES)


def show(request: HttpRequest, agent: Agent, new: dict[Token.Kind, str]) -> HttpResponse:
    """A new secret is in this one response, and never in a session, a cookie or a URL."""
    hook_secret = new.get(Token.Kind.HOOK)
    action = "rotate" if "rotate" in request.GET else "revoke"
    return page(
        request,
        getattr(admin.site, "connect_template", "agents/connect"),
        title=f"Connect {agent}",
        agent=agent,
        manages=visibility.manages(visibility.person_of(request), agent),
        press=presses.new(),
        action=action,
        to_confirm=_live_token(agent, request.GET.get(action, "")),
        tokens=agent.tokens.filter(revoked_at=None).order_by("id"),
        token=new.get(Token.Kind.API),
        new_hook_url=hook_secret and tokens.hook_url(hook_secret),
        hook_url=tokens.hook_url(hook_secret or "YOUR_HOOK_TOKEN"),
        base_url=settings.RUNHOLD_BASE_URL,
        is_private=is_private(settings.RUNHOLD_BASE_URL),
        example_key=f"example-{secrets.token_hex(2)}",
        hook_messages=agent.hook_messages.order_by("-id")[:KEPT],
        kept=KEPT,
    )
