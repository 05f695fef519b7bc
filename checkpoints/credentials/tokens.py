"""An agent's tokens. Each is shown once and stored as a digest."""

import secrets

from django.conf import settings

from checkpoints.common import keys, plain_sql
from checkpoints.credentials import rate_limit
from checkpoints.models import Agent, Token

PREFIXES = {Token.Kind.API: "rht_", Token.Kind.HOOK: "rhh_"}
_HAS_TOKEN = (
    f"id = (SELECT agent_id FROM {Token._meta.db_table} "
    "WHERE digest = %s AND kind = %s AND revoked_at IS NULL)"
)


def secret_from(kind: Token.Kind, digits: str) -> str:
    return PREFIXES[kind] + digits[:48]


def find(secret: str) -> Token | None:
    return Token.objects.filter(digest=keys.digest(secret)).first()


def issue(agent: Agent, kind: Token.Kind, secret: str | None = None) -> str:
    secret = secret or secret_from(kind, secrets.token_hex(24))
    Token.objects.create(agent=agent, kind=kind, digest=keys.digest(secret), ends_with=secret[-4:])
    return secret


def agent_of(secret: str, kind: Token.Kind) -> Agent | None:
    """The agent whose live token this is. A token that is over its rate is refused."""
    digest = keys.digest(secret)
    agent = plain_sql.select_where(Agent, _HAS_TOKEN, [digest, kind.value])
    if agent:
        rate_limit.admit(digest)
    return agent


def hook_url(secret: str) -> str:
    return f"{settings.RUNHOLD_BASE_URL}/hooks/{secret}"
