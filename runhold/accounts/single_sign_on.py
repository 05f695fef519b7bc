"""OpenID Connect, with the code flow and PKCE."""

import logging
import os
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from checkpoints.history import installation
from runhold.accounts import identities, passwords, sessions
from runhold.accounts.identities import Claims, Refused
from runhold.errors import safe_next

logger = logging.getLogger(__name__)

_ONWARD = "after_single_sign_on"


@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    provider, onward = _provider(), safe_next(request)
    callback = settings.RUNHOLD_ORIGIN + reverse("single_sign_on_callback")
    recent = {"max_age": settings.RUNHOLD_RECENT_SIGN_IN} if settings.RUNHOLD_RECENT_SIGN_IN else {}
    try:
        # Some providers refuse a scope that they do not know.
        has_groups = "groups" in provider.load_server_metadata().get("scopes_supported", [])
        scope = "openid email profile groups" if has_groups else "openid email profile"
        response: HttpResponse = provider.authorize_redirect(
            request, callback, scope=scope, **recent
        )
    except _failures() as error:
        return _refuse(request, onward, _explain(error))
    request.session[_ONWARD] = onward
    return response


@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider, onward = _provider(), request.session.pop(_ONWARD, reverse("admin:index"))
    before = installation.actor.set("single sign-on")
    try:
        claims = _claims(provider, request)
        person = identities.person_for(claims)
    except Refused as refusal:
        return _refuse(request, onward, str(refusal))
    except _failures() as error:
        return _refuse(request, onward, _explain(error))
    finally:
        installation.actor.reset(before)
    auth.login(request, person, passwords.BACKEND)
    sessions.note_sign_in(request, claims.get("auth_time", 0))
    return redirect(onward)


def _claims(provider: Any, request: HttpRequest) -> Claims:
    required = {
        "iss": {"essential": True, "values": [provider.load_server_metadata()["issuer"]]},
        "aud": {"essential": True, "values": [settings.RUNHOLD_OIDC_CLIENT_ID]},
    }
    token = provider.authorize_access_token(request, claims_options=required)
    if not (claims := dict(token.get("userinfo", {}))):
        raise Refused("The provider sent no ID token.")
    if settings.RUNHOLD_RECENT_SIGN_IN and "auth_time" not in claims:
        raise Refused("The provider did not say when you signed in, which approving needs.")
    is_whole = {"email", settings.RUNHOLD_OIDC_GROUPS_CLAIM} <= set(claims)
    if is_whole or "userinfo_endpoint" not in provider.server_metadata:
        return claims
    more = dict(provider.userinfo(token=token))
    if more.get("email") != claims.get("email", more.get("email")):
        more.pop("email_verified", None)
    return more | claims


def _provider() -> Any:
    if not settings.RUNHOLD_OIDC_ISSUER:
        raise Http404
    # Imported here, so that a site without single sign-on does not keep it in memory.
    from authlib.integrations.django_client import OAuth

    proxy = settings.RUNHOLD_PROXY_URL
    issuer = settings.RUNHOLD_OIDC_ISSUER.rstrip("/")
    return OAuth().register(
        "provider",
        client_id=settings.RUNHOLD_OIDC_CLIENT_ID,
        client_secret=settings.RUNHOLD_OIDC_CLIENT_SECRET or None,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid",
            "code_challenge_method": "S256",
            "default_timeout": 15,
            "trust_env": False,
            "proxies": {"all": proxy} if proxy else {},
            "verify": os.environ.get("REQUESTS_CA_BUNDLE") or True,
        },
    )


def _failures() -> tuple[type[Exception], ...]:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    return AuthlibBaseError, JoseError, OSError, ValueError


def _explain(error: Exception) -> str:
    logger.warning("Single sign-on failed: %r", error)
    if isinstance(error, OSError):
        return "The identity provider could not be reached. Try again."
    return f"The provider's answer was not accepted ({str(error)[:200]}). Try again."


def _refuse(request: HttpRequest, onward: str, why: str) -> HttpResponse:
    if not request.user.is_authenticated:
        messages.error(request, f"You are not signed in. {why}")
    return redirect(reverse("admin:login", query={"next": onward}))
