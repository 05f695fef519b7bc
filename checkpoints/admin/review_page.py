"""Everything that the review page says about a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.contrib.auth.models import User

from checkpoints.admin import sentences, values
from checkpoints.admin.knowledge import Knowledge, knowledge
from checkpoints.admin.values import Value
from checkpoints.common import clock, exact_json
from checkpoints.common.text import duration, listed
from checkpoints.models import Checkpoint, Decision, Effect, Payload, Run
from checkpoints.rules import policy, progress, quorum
from checkpoints.selectors import standing
from checkpoints.selectors.seen import Seen, SeenEffect, start_of

STALE = timedelta(hours=24)
RECENT = 10
_SMALL = ("run", "seq", "attempt", "step", "kind", "finished", "saved_at")


@dataclass(frozen=True)
class ListedDecision:
    number: int
    decision: Decision
    standing: standing.Standing

    @property
    def did(self) -> str:
        return sentences.DID[self.decision.kind]

    @property
    def choices(self) -> list[str]:
        return sentences.of_decision(self.decision)


def decisions_of(run: Run) -> list[ListedDecision]:
    """Oldest first, and numbered from one."""
    decisions = list(run.decisions.all())
    standings = standing.of_decisions(run, decisions, clock.now())
    pairs = zip(decisions, standings, strict=True)
    return [ListedDecision(number, *pair) for number, pair in enumerate(pairs, 1)]


class ReviewPage:
    def __init__(self, run: Run, person: User) -> None:
        self.run, self.person, self.now = run, person, clock.now()
        self.seen = Seen.of(run)
        self.policy = policy.of_run(run)
        self.tally = quorum.tally(run, self.policy, self.now)
        self.decisions = decisions_of(run)

    @property
    def is_stale(self) -> bool:
        last_sign = self.seen.checkpoint_saved_at or self.run.started_at
        return self.seen.is_held and self.now - last_sign > STALE

    @property
    def live_approvals(self) -> list[ListedDecision]:
        return [each for each in self.decisions if each.decision in self.tally.approvals]

    @property
    def own_approval(self) -> Decision | None:
        return self.tally.of_person(self.person.pk)

    @cached_property
    def knowledge(self) -> Knowledge:
        return knowledge(self.run, self.seen.note_seq, self.seen.state_seq)

    @cached_property
    def results(self) -> list[tuple[str, Value | None]]:
        given = progress.counting(self.run).filter(result__isnull=False).order_by("-seq")
        results = []
        for seq, step, start in reversed(
            given.values_list("seq", "step", start_of("result"))[:RECENT]
        ):
            url = values.url_of(self.run.id, "checkpoint", seq, "result")
            results.append((step or f"Checkpoint {seq}", values.start_shown(start, url)))
        return results

    @cached_property
    def final_result(self) -> Value | None:
        start = Payload.objects.values_list(start_of("result")).get(run=self.run)[0]
        return values.start_shown(start, values.url_of(self.run.id, "run", 0, "result"))

    @cached_property
    def earlier_answers(self) -> list[tuple[str, str]]:
        stored = Payload.objects.values_list("answers", flat=True).get(run=self.run)
        return [(id, sentences.answer(given)) for id, given in exact_json.loads(stored).items()]

    @cached_property
    def checkpoints(self) -> list[Checkpoint]:
        """The latest few, and the latest pre-risk one, which is the likeliest to go back to."""
        newest_first = self.run.checkpoints.only(*_SMALL).order_by("-seq")
        shown = {*newest_first[:5], *newest_first.filter(kind=Checkpoint.Kind.PRE_RISK)[:1]}
        return sorted(shown, key=lambda checkpoint: -checkpoint.seq)

    @property
    def consequence(self) -> str:
        """What approving will and will not do. It holds whatever is then chosen in the form."""
        run, seen = self.run, self.seen
        lifetime = duration(run.agent.approval_ttl)
        if run.not_before and self.now < run.not_before:
            lifetime += " of its not-before time"
        opening = "Approving lets"
        if seen.quorum > 1 or seen.rules:
            opening = "Once enough people agree, approving lets"
        sentence = f"{opening} {run.agent} claim this run once, within {lifetime}, "
        sentence += f"and carry on from {self._resume_point()}"
        if seen.proposals:
            sentence += f", doing {_names(seen.proposals)} only if you allow it in this form"
        if any(proposal.editable for proposal in seen.proposals):
            sentence += ", and with the values that you leave there"
        if seen.questions:
            sentence += ", with your answers"
        if asked_again := [effect for effect in seen.effects if effect.other_args is not None]:
            sentence += f", taking the new request for {_names(asked_again)} as already done"
        sentence += "; it will not start the agent"
        if spared := self._spared():
            sentence += f", nor let it repeat {' or '.join(spared)}"
        return f"{sentence}."

    def _resume_point(self) -> str:
        if self.seen.next_step:
            return f"the step {sentences.named(self.seen.next_step)}"
        if self.seen.checkpoint:
            return f"checkpoint {self.seen.checkpoint}"
        return "the start"

    def _spared(self) -> list[str]:
        spared, effects = [], self.seen.effects
        if done := [effect for effect in effects if effect.status == Effect.Status.DONE]:
            spared.append(_names(done, self.seen.done_not_shown))
        if any(effect.status == Effect.Status.IN_DOUBT for effect in effects):
            spared.append("anything that you say happened")
        return spared


def _names(effects: Sequence[SeenEffect], more: int = 0) -> str:
    return listed([sentences.named(effect.name) for effect in effects], 3, len(effects) + more)
