"""Encrypts authenticators' keys. Fernet's output would not fit django-otp's column."""

import base64
import os
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from checkpoints.common import keys

PREFIX = "gcm:"
NONCE = 12


def encrypt(key: bytes) -> str:
    nonce = os.urandom(NONCE)
    sealed = _cipher(keys.current()).encrypt(nonce, key, None)
    return PREFIX + base64.b64encode(nonce + sealed).decode()


def decrypt(stored: str) -> bytes:
    if not stored.startswith(PREFIX):
        # Release 0.1.0 kept it in hex, until the first start of a later one.
        return bytes.fromhex(stored)
    sealed = base64.b64decode(stored.removeprefix(PREFIX))
    for secret in keys.known():
        with suppress(InvalidTag):
            return _cipher(secret).decrypt(sealed[:NONCE], sealed[NONCE:], None)
    raise InvalidTag("An authenticator's key was encrypted under an unknown secret key.")


def _cipher(secret: str) -> AESGCM:
    return AESGCM(keys.derive(secret, "authenticators"))
