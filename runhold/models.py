"""What Runhold keeps about people, beside Django's own accounts."""

from django.contrib.auth.models import Group, User
from django.db import models
from django_otp.plugins.otp_totp.models import TOTPDevice

from runhold.accounts import key_cipher


class Identity(models.Model):
    """Who a person is at the identity provider. An address can change hands, and this cannot."""

    person = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    # The ids of the groups that the provider gave, which go again if their mapping does.
    granted = models.JSONField(default=list)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_identity")]

    def __str__(self) -> str:
        return f"{self.person} at {self.issuer}"


class GroupMapping(models.Model):
    group = models.ForeignKey(Group, models.CASCADE, related_name="mappings")
    claimed = models.CharField(
        "the provider's group",
        max_length=255,
        help_text="Exactly as the provider's claim gives it: a name, a path or an id.",
    )

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["group", "claimed"], name="mapped_once")]

    def __str__(self) -> str:
        return f"{self.claimed} as {self.group}"


class Authenticator(TOTPDevice):  # type: ignore[misc]
    """django-otp's device, with its key encrypted."""

    class Meta:
        proxy = True
        default_permissions = ()

    @property
    def bin_key(self) -> bytes:
        return key_cipher.decrypt(self.key)


class RecoveryCode(models.Model):
    person = models.ForeignKey(User, models.CASCADE, related_name="recovery_codes")
    digest = models.CharField(max_length=64, unique=True)
    made_at = models.DateTimeField()
    is_used = models.BooleanField(default=False)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"A recovery code of {self.person}"
