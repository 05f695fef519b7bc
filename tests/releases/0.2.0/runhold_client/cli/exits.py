"""The exit codes. Scripts depend on them, so a number never changes its meaning."""

from runhold_client.errors import RunClosed, RunHeld, RunholdError

OK = 0
ERROR = 1
USAGE = 2
HELD = 3
CLOSED = 4
UNREACHABLE = 5
NO_RUN = 6
DID_NOT_HAPPEN = 7
OUTCOME_UNKNOWN = 8
DENIED = 9
INTERRUPTED = 130

HELP = """exit codes:
  0  done                 3  the run is held             6  there is no run here
  1  any other error      4  it is completed or rejected 7  the effect did not happen
  2  wrong arguments      5  Runhold cannot be reached   8  its outcome is unknown
  9  a person denied the effect
"""

_BY_CODE = {
    "usage": USAGE,
    "unreachable": UNREACHABLE,
    "no_run": NO_RUN,
    "did_not_happen": DID_NOT_HAPPEN,
    "effect_denied": DENIED,
    "outcome_unknown": OUTCOME_UNKNOWN,
}


def for_error(error: RunholdError) -> int:
    if isinstance(error, RunHeld):
        return HELD
    if isinstance(error, RunClosed):
        return CLOSED
    return _BY_CODE.get(error.code, ERROR)
