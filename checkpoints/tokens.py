"""An agent's tokens. Each is shown once and stored as a digest."""

import secrets

from django.conf import settings

from checkpoints import keys, throttle
from checkpoints.models import Agent, Token

PREFIXES = {Token.Kind.API: "rht_", Token.Kind.HOOK: "rhh_"}


def issue(agent: Agent, kind: Token.Kind) -> str:
    secret = PREFIXES[kind] + secrets.token_hex(24)
    Token.objects.create(agent=agent, kind=kind, digest=keys.digest(secret), ends_with=secret[-4:])
    return secret


def find(secret: str, kind: Token.Kind) -> Token | None:
    live = Token.objects.select_related("agent").filter(kind=kind, revoked_at=None)
    token = next(iter(live.filter(digest=keys.digest(secret))), None)
    if token:
        throttle.admit(token.digest)
    return token


def hook_url(secret: str) -> str:
    return f"{settings.RUNHOLD_BASE_URL}/hooks/{secret}"
