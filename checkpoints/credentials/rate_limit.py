"""A rate limit for each token, kept in the web process so that it costs no query."""

import math
import threading
from time import monotonic

from django.conf import settings

from checkpoints.common.errors import Refusal

BURST_SECONDS = 5

_lock = threading.Lock()
# When each token's requests so far would have ended, had they come at exactly the rate.
_caught_up_at: dict[str, float] = {}


def admit(token_digest: str) -> None:
    rate, now = settings.RUNHOLD_RATE_LIMIT, monotonic()
    with _lock:
        caught_up_at = max(_caught_up_at.get(token_digest, now), now) + 1 / rate
        too_early_by = caught_up_at - now - BURST_SECONDS
        if too_early_by <= 0:
            _caught_up_at[token_digest] = caught_up_at
            return
    detail = f"This token is over {rate} requests a second (RUNHOLD_RATE_LIMIT). Slow down."
    raise Refusal("rate_limited", detail, retry_after=math.ceil(too_early_by))
