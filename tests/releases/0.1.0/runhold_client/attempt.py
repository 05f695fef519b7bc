"""One worker's hold on a run: the protocol that `Run` and `AsyncRun` share."""

import json
import logging
import traceback
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from runhold_client.connection import Connection, encode
from runhold_client.errors import DidNotHappen, RunHeld, RunholdError
from runhold_client.keepalive import Heartbeat

logger = logging.getLogger("runhold_client")

Json = Any
LONGEST_DETAIL = 9000


class Attempt:
    def __init__(self, connection: Connection, document: dict[str, Any]) -> None:
        self.connection, self.document = connection, document
        self.heartbeat = Heartbeat(
            connection, document["id"], document["lease"], document["idle_timeout"]
        )
        self.results: dict[str, Json] = document.get("results", {})
        self.used: set[tuple[str, str]] = set()
        # Set once this worker has stopped or completed the run.
        self.ended: RunholdError | None = None

    def post(self, route: str, **body: object) -> Any:
        path = f"/runs/{self.document['id']}/{route}"
        given = {name: value for name, value in body.items() if value is not None}
        return self.connection.post(path, given, self.document["lease"])

    def use(self, kind: str, name: str) -> str:
        """Claim a step's or an effect's name, if this worker may still act."""
        if over := self.ended or self.heartbeat.lost:
            raise over
        if not (isinstance(name, str) and 0 < len(name.strip()) <= 200):
            raise RunholdError(f"The name of this {kind} must be 1 to 200 characters: {name!r}.")
        name = name.strip()
        if (kind, name) in self.used:
            raise RunholdError(
                f"The {kind} {name!r} was used twice, so the second would be skipped on a resume. "
                f'In a loop, name each one after its item, as in f"{name}-{{item.id}}".'
            )
        self.used.add((kind, name))
        return name

    def release(self, kind: str, name: str) -> None:
        """Let a name be tried again, after a try that left nothing behind."""
        self.used.discard((kind, name))

    def finish_step(self, name: str, result: object, state: Json, note: Json) -> Json:
        result = as_saved(result, f"The result of the step {name!r}")
        self.checkpoint(step=name, result=result, state=state, note=note)
        return result

    def checkpoint(self, *, state: Json = None, **fields: object) -> None:
        state = as_saved(state, "The state")
        saved = self.post("checkpoints", state=state, **fields)
        if state is not None:
            self.document["state"] = state
        if fields.get("note") is not None:
            self.document["note"] = saved["note"]

    def begin(self, name: str, args: Json, summary: str | None, step: str | None) -> Any:
        """The server's answer. An effect that needs approval is proposed, and the run stops."""
        proposal = {"name": name, "summary": summary, "args": as_saved(args, f"`args` of {name!r}")}
        try:
            return self.post("effects/begin", step=step, **proposal)
        except RunholdError as error:
            # A proposal can change arguments, but cannot take them away.
            can_change = error.code == "effect_changed" and args is not None
            if not (can_change or error.code == "approval_required"):
                raise
            why = "needs approval" if error.code == "approval_required" else "has new arguments"
        raise self.stop("needs_approval", f"The effect {name!r} {why}.", proposed=[proposal])

    def report_done(self, name: str, result: object) -> Json:
        try:
            result = as_saved(result, f"The result of the effect {name!r}")
            self.post("effects/finish", name=name, outcome="done", result=result)
        except RunholdError as error:
            if error.code in ("misuse", "invalid", "too_large"):
                # It happened, whether or not its result can be kept.
                self.post("effects/finish", name=name, outcome="done")
                error.add_note(f"The effect {name!r} is recorded as done, without a result.")
            raise
        return result

    def report_failed(self, name: str, why: DidNotHappen) -> None:
        if why.effect is not None:
            # It came from an effect inside this one, and says nothing about this one.
            return
        why.effect = name
        self.post("effects/finish", name=name, outcome="failed", result=str(why)[:LONGEST_DETAIL])
        self.release("effect", name)

    def stop(
        self,
        reason: str,
        detail: str | None = None,
        not_before: datetime | str | None = None,
        proposed: Sequence[Mapping[str, Json]] = (),
    ) -> RunHeld:
        if isinstance(not_before, datetime):
            not_before = not_before.astimezone().isoformat()
        fields = {"reason": reason, "detail": detail, "not_before": not_before}
        self.ended = held(self.post("stop", proposed=list(proposed), **fields), "run_stopped")
        self.heartbeat.end()
        return self.ended

    def complete(self, result: Json = None) -> None:
        try:
            self.post("complete", result=as_saved(result, "The run's result"))
        except RunholdError as error:
            if error.code != "effect_open":
                raise
            # An effect raised and the program went on. Only a person can say what happened.
            raise self.stop("error", str(error.problem["detail"])) from None
        self.ended = RunholdError("The run is completed, and takes no more work.")
        self.heartbeat.end()

    def leave(self, error: BaseException | None) -> None:
        """The end of the `with` block."""
        try:
            if self.ended is None and error is None:
                self.complete()
            elif self.ended is None and error is not None:
                self._stop_for(error)
        finally:
            self.heartbeat.end()

    def _stop_for(self, error: BaseException) -> None:
        if isinstance(error, RunholdError) and error.code == "unreachable":
            return
        reason = "error" if isinstance(error, Exception) else "shutdown"
        # The cause comes first, because an alert shows only the start.
        cause = f"{type(error).__name__}: {error}"[:2000]
        trace = "".join(traceback.format_tb(error.__traceback__))[-(LONGEST_DETAIL - 2000) :]
        try:
            self.stop(reason, f"{cause}\n\n{trace}")
        except RunholdError as refusal:
            # The caller's own exception matters more. The sweep stops a run that falls silent.
            logger.info("Run %s was not stopped: %s", self.document["id"], refusal)


def as_saved(value: object, what: str) -> Json:
    """A value as it will come back on a resume, so that both runs see the same thing."""
    try:
        return json.loads(encode(value))
    except (TypeError, ValueError, RecursionError) as error:
        cure = "Use dicts, lists, strings, finite numbers, booleans and None."
        raise RunholdError(f"{what} cannot be saved as JSON: {error}. {cure}") from None


def held(run: Mapping[str, Any], code: str) -> RunHeld:
    waits = {
        "not_stopped": "is held by another worker, until that one ends or falls silent",
        "not_before": f"is approved, but not before {run['not_before']}",
    }.get(code, f"is stopped ({run['reason']}), and waits for a person to approve it")
    about = {"run_id": run["id"], "run_status": run["status"]}
    about |= {field: run[field] for field in ("reason", "not_before", "review_url")}
    return RunHeld(f"The run {run['key'] or run['id']} {waits}: {run['review_url']}", code, about)
