"""Text that is encrypted at rest, under the installation's secret key."""

import base64
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, MultiFernet
from django.db import models

from checkpoints.common import keys


class EncryptedText(models.TextField[str, str]):
    def get_prep_value(self, value: str) -> str:
        return _cipher(*keys.known()).encrypt(value.encode()).decode() if value else ""

    def from_db_value(self, value: str, *args: Any) -> str:
        return _cipher(*keys.known()).decrypt(value).decode() if value else ""


@cache
def _cipher(*secrets: str) -> MultiFernet:
    derived = (base64.urlsafe_b64encode(keys.derive(secret, "channels")) for secret in secrets)
    return MultiFernet(map(Fernet, derived))
