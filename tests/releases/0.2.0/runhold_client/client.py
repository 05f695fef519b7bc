import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict, Unpack

from runhold_client.attempt import OMIT_LARGE, Attempt, held
from runhold_client.connection import Connection
from runhold_client.errors import RunClosed, RunHeld, RunholdError
from runhold_client.polling import PollTimer, take_when_free
from runhold_client.run import Run
from runhold_client.values import Json, as_saved


class RunFields(TypedDict, total=False):
    """The optional fields of POST /runs."""

    key: str | None
    plan: Sequence[str | Mapping[str, Any]]
    state: Json
    idle_timeout: int
    approvers: Sequence[str]
    labels: Mapping[str, str]


class Runhold:
    """`url` and `token` default to RUNHOLD_URL and RUNHOLD_TOKEN.

    A call that gets no answer in `timeout` seconds is tried again, for `retry_for` seconds.
    A stop or a completion waits up to `finish_for` seconds for effects that are under way.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        retry_for: float = 120,
        finish_for: float = 30,
    ) -> None:
        self._connection = Connection(
            url, token, timeout=timeout, retry_for=retry_for, finish_for=finish_for
        )

    def run(
        self,
        *,
        goal: str,
        wait: float = 0,
        background_saves: bool = False,
        **fields: Unpack[RunFields],
    ) -> Run:
        """Start a new key, or claim an approved one.

        Otherwise raises RunHeld, after polling for `wait` seconds, or RunClosed.
        """
        attempt = take_when_free(lambda: take(self._connection, goal, fields), wait)
        return Run(attempt, background_saves=background_saves)

    def claimable(
        self, *, wait: float = 0, labels: Mapping[str, str] = {}, background_saves: bool = False
    ) -> Iterator[Run]:
        """Claim approved runs one at a time, oldest first. Each goes to one worker only.

        Ends once there has been none for `wait` seconds. With `math.inf` it never ends.
        """
        timer = PollTimer(wait)
        while True:
            if attempt := claim_next(self._connection, labels):
                yield Run(attempt, background_saves=background_saves)
                timer = PollTimer(wait)
            elif pause := timer.next_pause():
                time.sleep(pause)
            else:
                return


def take(connection: Connection, goal: str, fields: Mapping[str, object]) -> Attempt:
    request = as_saved({"goal": goal, **fields}, "The run's input")
    try:
        started = connection.post("/runs", request)
        return _holding(connection, {**started, "state": request.get("state")})
    except RunholdError as error:
        if error.code != "run_exists":
            raise
        earlier = error.problem
    if earlier["run_status"] in ("completed", "rejected"):
        message = f"The run {request['key']} is {earlier['run_status']}. New work needs a new key."
        raise RunClosed(message, "run_closed", earlier)
    return claim(connection, earlier["run_id"])


def claim(connection: Connection, run_id: str) -> Attempt:
    try:
        document = connection.post(f"/runs/{run_id}/claim?{OMIT_LARGE}")
    except RunHeld as error:
        raise held(connection.get(f"/runs/{run_id}?{OMIT_LARGE}"), error.code) from None
    return _holding(connection, document)


def claim_next(connection: Connection, labels: Mapping[str, str] = {}) -> Attempt | None:
    for run_id in reversed(list(_claimable_ids(connection, labels))):
        # Another worker, or a person, may have been quicker.
        with suppress(RunHeld, RunClosed):
            return _holding(connection, connection.post(f"/runs/{run_id}/claim?{OMIT_LARGE}"))
    return None


def _claimable_ids(connection: Connection, labels: Mapping[str, str]) -> Iterator[str]:
    cursor, wanted = "", [f"{name}:{value}" for name, value in labels.items()]
    while cursor is not None:
        page = connection.get(
            "/runs", claimable="true", label=wanted, limit=200, cursor=cursor, large="omit"
        )
        yield from (run["id"] for run in page["items"])
        cursor = page["next_cursor"]


def _holding(connection: Connection, document: dict[str, Any]) -> Attempt:
    # A reply to a retry can come after the run has been stopped again.
    if document["holds"]:
        return Attempt(connection, document)
    if document["status"] == "running":
        raise held(document, "not_stopped")
    raise held(document, "run_stopped")
