"""Makes one stop out of what several threads or tasks ask for, once their effects have ended."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from runhold_client.errors import RunHeld
from runhold_client.under_way import UnderWay, Work, enclosing
from runhold_client.values import Json

# Seconds that a proposal waits for its siblings after the last step or effect has ended.
LULL = 0.25
# The most that it waits in all, so that a busy sibling cannot put off the review.
LONGEST_GATHERING = 5.0

Proposal = Mapping[str, Json]
Question = Mapping[str, Json]


@dataclass(frozen=True)
class Cause:
    """Why the program itself stops the run."""

    reason: str
    detail: str | None = None
    not_before: str | None = None
    proposed: Sequence[Proposal] = ()
    questions: Sequence[Question] = ()


@dataclass
class PendingStop:
    cause: Cause | None = None
    # Each effect that was refused, by name, with a sentence that says why.
    refused: dict[str, tuple[Proposal, str]] = field(default_factory=dict)
    questions: dict[str, Question] = field(default_factory=dict)
    # Work that cannot end before the stop is sent, so the stop must not wait for it.
    waiting: set[Work] = field(default_factory=set)
    # The effects that may still begin. None while siblings are gathered, when any may.
    admitted: set[Work] | None = None
    being_sent: bool = False
    sent: Future[RunHeld] = field(default_factory=Future)

    def body(self) -> dict[str, Json]:
        refused = [proposal for proposal, _ in self.refused.values()]
        may_repeat = any(proposal.get("may_repeat") for proposal in refused)
        cause = self.cause or Cause("possible_repeat" if may_repeat else "needs_approval")
        sentences = [cause.detail, *(why for _, why in self.refused.values())]
        return {
            "reason": cause.reason,
            "detail": "\n".join(filter(None, sentences)) or None,
            "not_before": cause.not_before,
            "proposed": [*cause.proposed, *refused],
            "questions": [*cause.questions, *self.questions.values()] or None,
        }


class Stopper:
    """A stop is sent from a thread of its own, so it goes out even if its caller is cancelled."""

    def __init__(
        self, under_way: UnderWay, send: Callable[[dict[str, Json]], RunHeld], finish_for: float
    ) -> None:
        self._under_way, self._send, self._finish_for = under_way, send, finish_for
        self._lock = under_way.changed
        self._pending: PendingStop | None = None

    def propose(self, proposal: Proposal, why: str) -> Future[RunHeld]:
        with self._lock:
            pending = self._join(self._pending or self._start(gather=True))
            # One that is too late for this stop is proposed again on the resume.
            pending.refused[proposal["name"]] = (proposal, why)
            return pending.sent

    def ask(self, question: Question) -> Future[RunHeld]:
        with self._lock:
            pending = self._join(self._pending or self._start(gather=True))
            pending.questions[question["id"]] = question
            return pending.sent

    def stop(self, cause: Cause, *, has_waited: bool = False) -> RunHeld:
        """Raises RunHeld if another thread's stop got there first, as the server would."""
        with self._lock:
            pending = self._join(self._pending or self._start(gather=False))
            if has_waited:
                # The effects under way have had their time, and do not get it twice.
                pending.waiting.update(self._under_way.effects())
            is_first = pending.cause is None and not pending.being_sent
            if is_first:
                pending.cause = cause
        held = pending.sent.result()
        if not is_first:
            raise held
        return held

    def in_the_way(self) -> Future[RunHeld] | None:
        """The stop that the calling effect has come too late for, if there is one."""
        with self._lock:
            pending = self._pending
            if pending is None or pending.admitted is None:
                return None
            # An effect under way may need an effect inside it in order to finish.
            if pending.admitted.intersection(enclosing()) and not pending.being_sent:
                return None
            return self._join(pending).sent

    def wait(self) -> RunHeld | None:
        """Wait for the stop that is on its way, if there is one."""
        with self._lock:
            if self._pending is None:
                return None
            pending = self._join(self._pending)
        return pending.sent.result()

    def _join(self, pending: PendingStop) -> PendingStop:
        pending.waiting.update(enclosing())
        self._under_way.notify()
        return pending

    def _start(self, *, gather: bool) -> PendingStop:
        pending = PendingStop()
        if not gather:
            pending.admitted = self._under_way.effects()
        # A running future cannot be cancelled by one of the tasks that share it.
        pending.sent.set_running_or_notify_cancel()
        threading.Thread(
            target=self._carry_out, args=[pending], name="runhold-stop", daemon=True
        ).start()
        self._pending = pending
        return pending

    def _carry_out(self, pending: PendingStop) -> None:
        try:
            held = self._send(self._body_when_ready(pending))
        except Exception as error:
            self._pending = None
            pending.sent.set_exception(error)
        else:
            self._pending = None
            pending.sent.set_result(held)

    def _body_when_ready(self, pending: PendingStop) -> dict[str, Json]:
        with self._lock:
            if pending.admitted is None:
                self._under_way.wait_for_lull(LULL, LONGEST_GATHERING, pending.waiting)
                pending.admitted = self._under_way.effects()
            self._under_way.wait_for_effects(self._finish_for, pending.waiting)
            pending.being_sent = True
            return pending.body()
