"""Runhold's own settings for a served site, with less time spent on starting and signing in."""

import gc

from django.contrib.auth.hashers import PBKDF2PasswordHasher

from runhold.settings import *  # noqa: F403

# Otherwise a third of a start goes on looking for garbage among newly imported modules.
gc.set_threshold(100_000)


class QuickHasher(PBKDF2PasswordHasher):
    """A hash records its iterations, so a site with the usual settings can still check these."""

    iterations = 1


PASSWORD_HASHERS = [f"{__name__}.QuickHasher"]
