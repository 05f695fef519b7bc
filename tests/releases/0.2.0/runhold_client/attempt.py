"""One worker's hold on a run: the protocol that `Run` and `AsyncRun` share."""

import logging
import os
import traceback
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any
from weakref import WeakSet

from runhold_client import lazy
from runhold_client.connection import Connection
from runhold_client.errors import RunHeld, RunholdError
from runhold_client.keepalive import Heartbeat
from runhold_client.ledger import Ledger
from runhold_client.saving import BackgroundSaver, Results
from runhold_client.stopping import Cause, Stopper
from runhold_client.under_way import Kind, UnderWay, Work, enclosing, inside
from runhold_client.values import Json, as_saved, encode

logger = logging.getLogger("runhold_client")

LONGEST_NAME = 200
LONGEST_DETAIL = 9000
# Seconds for the last try at a report that Runhold has not taken.
LAST_TRY = 5.0
# Asks for a reply without the large results, which the client fetches when it needs them.
OMIT_LARGE = "large=omit"

_attempts: WeakSet["Attempt"] = WeakSet()


class Attempt:
    def __init__(self, connection: Connection, document: dict[str, Any]) -> None:
        self.connection, self.document = connection, document
        self.results = Results(document, self._fetch_result)
        self.answers: dict[str, Json] = document.get("answers", {})
        self.ledger = Ledger(document.get("effects", []))
        self.saves_in_background = False
        self._used: set[tuple[Kind, str]] = set()
        # The effects that this worker knows to be done.
        self.done: set[str] = set()
        # Set once this worker has stopped or completed the run.
        self.ended: RunholdError | None = None
        self.start_in_this_process()
        _attempts.add(self)

    def start_in_this_process(self) -> None:
        """A forked child has none of its parent's threads, so it must not use their locks."""
        run = self.document
        self.heartbeat = Heartbeat(self.connection, run["id"], run["lease"], run["idle_timeout"])
        self.under_way = UnderWay()
        self.saver = BackgroundSaver(self._send_batch)
        self.stopper = Stopper(self.under_way, self._send_stop, self.connection.finish_for)
        # Outcomes that the server has not taken yet, by effect name.
        self._unreported: dict[str, dict[str, Json]] = {}

    def post(self, route: str, **body: object) -> Any:
        given = {name: value for name, value in body.items() if value is not None}
        return self.connection.post(self._path(route), given, self.document["lease"])

    def _path(self, route: str) -> str:
        return f"/runs/{self.document['id']}/{route}"

    def _fetch_result(self, seq: int) -> Json:
        return self.connection.get(self._path(f"checkpoints/{seq}/result"))["result"]

    def require_hold(self) -> None:
        if over := self.ended or self.heartbeat.lost:
            raise over
        self.saver.raise_failure()

    def use(self, kind: Kind, name: str) -> Work:
        """Claim a step's or an effect's name, if this worker may still act."""
        self.require_hold()
        if not (isinstance(name, str) and 0 < len(name.strip()) <= LONGEST_NAME):
            raise RunholdError(
                f"The name of this {kind} must be 1 to {LONGEST_NAME} characters: {name!r}."
            )
        name = name.strip()
        with self.under_way.changed:
            if (kind, name) in self._used:
                raise RunholdError(self._used_twice(kind, name))
            self._used.add((kind, name))
        return Work(kind, name)

    def _used_twice(self, kind: Kind, name: str) -> str:
        in_a_loop = (
            "In a loop over different items, name each one after its item, "
            f'as in f"{name}-{{item.id}}".'
        )
        if kind == "step":
            return (
                f"The step {name!r} was used twice, so the second would be skipped on a resume. "
                f"If this is a retry, keep the first result. {in_a_loop}"
            )
        if name in self.done:
            advice = "It is done: keep its first result, and retry only the code that follows it."
        else:
            advice = "It may have happened: let the run stop, so that a person can settle it."
        return (
            f"The effect {name!r} was used twice, and was not run again. {advice} "
            f"Do not rename it for a retry, which would do it a second time. {in_a_loop}"
        )

    def release(self, kind: Kind, name: str) -> None:
        """Let a name be tried again, after a try that left nothing behind."""
        self._used.discard((kind, name))

    @contextmanager
    def carrying(self, work: Work) -> Iterator[None]:
        """While this block lasts, a stop knows that the work is under way."""
        self.under_way.add(work)
        try:
            with inside(work):
                yield
        finally:
            self.under_way.remove(work)

    @contextmanager
    def running_step(self, name: str) -> Iterator[None]:
        """Goes around a step's function. A step that raises may be tried again."""
        try:
            yield
        except BaseException:
            self.release("step", name)
            raise

    def finish_step(self, name: str, result: object, state: Json, note: Json) -> Json:
        try:
            saved = as_saved(result, f"The result of the step {name!r}")
        except RunholdError:
            lazy.refuse_lazy_result(result, f"The step {name!r}")
            raise
        state, note = as_saved(state, "The state"), as_saved(note, "The note")
        self._save({"step": name, "result": saved, "state": state, "note": note})
        return saved

    def checkpoint(self, **fields: object) -> None:
        """Takes the fields of POST /checkpoints."""
        body = {name: as_saved(value, f"The checkpoint's {name}") for name, value in fields.items()}
        self._save(body)

    def _save(self, body: dict[str, Json]) -> None:
        if self.saves_in_background:
            self.saver.add({name: value for name, value in body.items() if value is not None})
        else:
            self._keep_note(self.post("checkpoints", **body))
        if body["state"] is not None:
            self.document["state"] = body["state"]

    def _send_batch(self, checkpoints: list[str]) -> None:
        body = f'{{"items":[{",".join(checkpoints)}]}}'.encode()
        path, lease = self._path("checkpoints/batch"), self.document["lease"]
        for saved in self.connection.call("POST", path, body, lease)["items"]:
            self._keep_note(saved)

    def _keep_note(self, saved: dict[str, Json]) -> None:
        # The reply to a checkpoint with no note has an empty one, and the last stays in force.
        if any(saved["note"].values()):
            self.document["note"] = saved["note"]

    def ask(self, id: str, text: str, kind: str | None, options: Sequence[str]) -> Future[RunHeld]:
        self.require_hold()
        return self.stopper.ask({"id": id, "text": text, "kind": kind, "options": list(options)})

    def report(self, name: str, outcome: str, result: Json) -> None:
        """A report that an outage or a signal cuts off is sent again before the attempt ends."""
        report = {"name": name, "outcome": outcome, "result": result}
        self._unreported[name] = report
        try:
            self.post("effects/finish", **report)
        except RunholdError as error:
            if error.code != "unreachable":
                self._unreported.pop(name, None)
            raise
        self._unreported.pop(name, None)

    def _report_again(self) -> None:
        path, lease = self._path("effects/finish"), self.document["lease"]
        for name, report in self._unreported.copy().items():
            # The result may be what the server choked on, and the outcome matters more.
            for body in (report, {**report, "result": None}):
                with suppress(RunholdError):
                    self.connection.call("POST", path, encode(body).encode(), lease, once=LAST_TRY)
                    self._unreported.pop(name, None)
                    break

    def stop(
        self,
        reason: str,
        detail: str | None = None,
        not_before: datetime | str | None = None,
        proposed: Sequence[Mapping[str, Json]] = (),
        questions: Sequence[Mapping[str, Json]] = (),
    ) -> RunHeld:
        if isinstance(not_before, datetime):
            not_before = not_before.astimezone().isoformat()
        proposals = as_saved(list(proposed), "`proposed`")
        asked = as_saved(list(questions), "`questions`")
        return self.stopper.stop(Cause(reason, detail, not_before, proposals, asked))

    def _send_stop(self, body: dict[str, Json]) -> RunHeld:
        if isinstance(self.ended, RunHeld):
            raise self.ended
        self._report_again()
        try:
            self.saver.flush()
        except RunholdError as lost:
            # The run must still stop, and the approver must know that steps will run again.
            body["detail"] = f"The latest steps were not saved: {lost}\n{body['detail'] or ''}"
        self.ended = held(self.post(f"stop?{OMIT_LARGE}", **body), "run_stopped")
        self.heartbeat.end()
        return self.ended

    def complete(self, result: Json = None) -> None:
        result = as_saved(result, "The run's result")
        self._let_effects_finish()
        try:
            self.saver.flush()
        except RunholdError as lost:
            self._stop_for(lost)
            raise
        try:
            completed = self.post(f"complete?{OMIT_LARGE}", result=result)
        except RunholdError as error:
            if error.code != "effect_open":
                raise
            # An effect raised and the program went on. Only a person can say what happened.
            cause = Cause("error", str(error.problem["detail"]))
            raise self.stopper.stop(cause, has_waited=True) from None
        if undone := completed.get("not_carried_out"):
            logger.warning(
                "Run %s completed without what was approved: %s", completed["id"], undone
            )
        self.ended = RunholdError("The run is completed, and takes no more work.")
        self.heartbeat.end()

    def _let_effects_finish(self) -> None:
        """Raises RunHeld if one of them, or another thread, is stopping the run."""
        stopped = self.stopper.wait()
        if stopped is None:
            self.under_way.wait_for_effects(self.connection.finish_for, apart_from=enclosing())
            stopped = self.stopper.wait()
        if stopped is not None:
            raise stopped
        self._report_again()

    def leave(self, error: BaseException | None) -> None:
        """The end of the `with` block."""
        try:
            if self.ended is not None:
                self._report_again()
            elif error is None:
                self.complete()
            else:
                self._stop_for(error)
        finally:
            self.heartbeat.end()

    def _stop_for(self, error: BaseException) -> None:
        if isinstance(error, RunholdError) and error.code == "unreachable":
            # A stop would only wait out the same outage. The sweep stops a run that falls silent.
            self._report_again()
            return
        reason = "error" if isinstance(error, Exception) else "shutdown"
        # The cause comes first, because an alert shows only the start.
        cause = describe(error)[:2000]
        trace = "".join(traceback.format_tb(error.__traceback__))[-(LONGEST_DETAIL - 2000) :]
        try:
            self.stop(reason, f"{cause}\n\n{trace}")
        except RunholdError as refusal:
            # The caller's own exception matters more. The sweep stops a run that falls silent.
            logger.info("Run %s was not stopped: %s", self.document["id"], refusal)


def describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(describe(member) for member in error.exceptions)
    return f"{type(error).__name__}: {error}"


def held(run: Mapping[str, Any], code: str) -> RunHeld:
    if code == "not_stopped":
        standing = "is held by another worker, until that one ends or falls silent"
    elif code == "not_before":
        standing = f"is approved, but not before {run['not_before']}"
    else:
        standing = f"is stopped ({run['reason']}), and waits for a person to approve it"
    about = {"run_id": run["id"], "run_status": run["status"]}
    about |= {field: run[field] for field in ("reason", "not_before", "review_url")}
    name = run["key"] or run["id"]
    return RunHeld(f"The run {name} {standing}: {run['review_url']}", code, about)


def _after_fork() -> None:
    for attempt in _attempts:
        attempt.start_in_this_process()


# Windows cannot fork.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
