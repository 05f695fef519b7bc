"""From the provider's claims to a person, and that person's groups."""

import re
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from checkpoints.common.text import storable
from runhold.models import GroupMapping, Identity

Claims = dict[str, Any]


class Refused(Exception):
    """Why this sign-in is not taken, in words for the person."""


@transaction.atomic
def person_for(claims: Claims) -> User:
    key = {"issuer": claims["iss"], "subject": claims["sub"]}
    identity = Identity.objects.select_for_update().filter(**key).first()
    if identity is None:
        identity = Identity.objects.create(person=_linked(claims) or _added(claims), **key)
    if not (identity.person.is_active and identity.person.is_staff):
        raise Refused("Your Runhold account is deactivated. Ask an administrator.")
    _follow_groups(identity, _groups_in(claims))
    return identity.person


def _linked(claims: Claims) -> User | None:
    address = _text(claims, "email", 254)
    owners = list(User.objects.filter(email__iexact=address)) if address else []
    if not owners:
        return None
    if claims.get("email_verified") is not True:
        raise Refused(
            f"An account has the address {address}, which your provider has not verified. "
            "An administrator can give that account another address."
        )
    if len(owners) > 1 or owners[0].identities.filter(issuer=claims["iss"]).exists():
        raise Refused(f"The address {address} is another person's here. Ask an administrator.")
    # Or they could go on signing in after the provider had removed them.
    owners[0].set_unusable_password()
    owners[0].save(update_fields=["password"])
    return owners[0]


def _added(claims: Claims) -> User:
    address, name = _text(claims, "email", 254), _text(claims, "name", 150)
    wanted = re.sub(r"[^\w.@+-]", "", _text(claims, "preferred_username", 140) or address[:140])
    if not (address and wanted):
        raise Refused("Your provider gave no email address. Ask it for the scope `email`.")
    usernames = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return User.objects.create_user(
        next(each for each in usernames if not User.objects.filter(username__iexact=each).exists()),
        address,
        first_name=name or _text(claims, "given_name", 150) or wanted,
        last_name="" if name else _text(claims, "family_name", 150),
        is_staff=True,
    )


def _groups_in(claims: Claims) -> list[str]:
    name = settings.RUNHOLD_OIDC_GROUPS_CLAIM
    if name in claims.get("_claim_names", {}):
        raise Refused(
            "You are in more groups than your provider will list. "
            "Have it send only the groups that are assigned to Runhold."
        )
    given = claims.get(name) or []
    return [storable(str(each)) for each in (given if isinstance(given, list) else [given])]


def _follow_groups(identity: Identity, claimed: list[str]) -> None:
    """A group with no mapping is left to the administrators."""
    mappings = list(GroupMapping.objects.values_list("group", "claimed"))
    wanted = {group for group, name in mappings if name in claimed}
    managed = {group for group, _ in mappings} | set(identity.granted)
    groups = identity.person.groups
    groups.remove(*groups.filter(pk__in=managed - wanted))
    groups.add(*wanted)
    identity.granted = sorted(wanted)
    identity.save(update_fields=["granted"])


def _text(claims: Claims, name: str, longest: int) -> str:
    return storable(str(claims.get(name) or "")).strip()[:longest]
