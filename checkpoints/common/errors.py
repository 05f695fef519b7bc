"""The ways in which Runhold says no."""

# code: (HTTP status, title). Codes are public and never change their meaning.
CODES: dict[str, tuple[int, str]] = {
    "malformed": (400, "The request cannot be read"),
    "unauthorized": (401, "A valid token is needed"),
    "not_found": (404, "Not found"),
    "method_not_allowed": (405, "The route does not take this method"),
    "approval_required": (409, "A person must approve first"),
    "duplicate": (409, "The request_id was used before"),
    "effect_changed": (409, "The effect's arguments are fixed"),
    "effect_denied": (409, "A person denied the effect"),
    "effect_not_open": (409, "The effect is not open"),
    "effect_open": (409, "An effect is still open"),
    "lease_lost": (409, "The lease no longer holds the run"),
    "not_before": (409, "It is too early to resume"),
    "not_stopped": (409, "The run is not stopped"),
    "run_closed": (409, "The run is closed"),
    "run_exists": (409, "The key was used before"),
    "run_stopped": (409, "The run is stopped"),
    "too_large": (413, "The request is too large"),
    "idempotency_mismatch": (422, "The Idempotency-Key belongs to another request"),
    "invalid": (422, "A value is wrong"),
    "limit_reached": (422, "The run has reached a limit"),
    "rate_limited": (429, "The token is sending too fast"),
    "internal_error": (500, "Runhold failed"),
    "unavailable": (503, "The database is unavailable"),
}


class Refusal(Exception):
    """A request that changed nothing. `detail` names the cause and the way out."""

    def __init__(self, code: str, detail: str, **extra: object) -> None:
        super().__init__(detail)
        self.code = code
        self.status, self.title = CODES[code]
        self.detail = detail
        self.extra = extra


class DecisionRefused(Exception):
    """A person's decision that was not recorded. The message is written for that person."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
