"""An agent's Connect page: its tokens, set-ups to copy, and its latest hook messages."""

import secrets

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods

from checkpoints.admin.pages import page
from checkpoints.common import clock
from checkpoints.credentials import tokens
from checkpoints.hook.door import KEPT
from checkpoints.models import Agent, Token
from checkpoints.selectors import visibility


@require_http_methods(["GET", "HEAD", "POST"])
def connect(request: HttpRequest, agent_id: int) -> HttpResponse:
    agent = get_object_or_404(visibility.agents_seen_by(visibility.person_of(request)), pk=agent_id)
    if request.method != "POST":
        return show(request, agent, {})
    if not visibility.manages(visibility.person_of(request), agent):
        raise PermissionDenied
    chosen = request.POST.get("revoke") or request.POST.get("rotate")
    live = agent.tokens.filter(revoked_at=None)
    token = next((token for token in live if str(token.pk) == chosen), None)
    kind = token.kind if token and "rotate" in request.POST else request.POST.get("issue")
    with transaction.atomic():
        if token:
            token.revoked_at = clock.now()
            token.save()
            messages.success(request, f"{token} is revoked.")
        if kind in Token.Kind.values:
            new = {Token.Kind(kind): tokens.issue(agent, Token.Kind(kind))}
            return show(request, agent, new)
    return redirect("admin:checkpoints_agent_connect", agent.pk)


def show(request: HttpRequest, agent: Agent, new: dict[Token.Kind, str]) -> HttpResponse:
    """A new secret is in this one response, and never in a session, a cookie or a URL."""
    hook_secret = new.get(Token.Kind.HOOK)
    return page(
        request,
        "agents/connect",
        title=f"Connect {agent}",
        agent=agent,
        manages=visibility.manages(visibility.person_of(request), agent),
        tokens=agent.tokens.filter(revoked_at=None).order_by("id"),
        token=new.get(Token.Kind.API),
        new_hook_url=hook_secret and tokens.hook_url(hook_secret),
        hook_url=tokens.hook_url(hook_secret or "YOUR_HOOK_TOKEN"),
        base_url=settings.RUNHOLD_BASE_URL,
        trial_key=f"trial-{secrets.token_hex(2)}",
        hook_messages=agent.hook_messages.order_by("-id")[:KEPT],
        kept=KEPT,
    )
