"""Effects that an agent puts before people, with the stop that asks for their approval."""

from collections.abc import Sequence

from checkpoints import schemas
from checkpoints.common import exact_json, invisible
from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted
from checkpoints.models import Effect, Run
from checkpoints.rules.progress import EFFECT_VALUES
from checkpoints.transitions import ledger
from checkpoints.transitions.change import Change

_MAY_BE_PROPOSED = (*ledger.NOT_YET_DONE, Effect.Status.DENIED, Effect.Status.REPEAT)


def propose(change: Change, proposals: Sequence[schemas.Proposal]) -> None:
    """An effect that has begun, or is done, stays as it is."""
    if not proposals:
        return
    stored = _Ledger(change.run, proposals)
    proposed, replaced = [], {}
    for proposal in proposals:
        effect = stored.line(proposal.name)
        if effect.was_done_otherwise(exact_json.stored(proposal.args)):
            ledger.report_other_args(change, effect, proposal)
        elif effect.status in _MAY_BE_PROPOSED:
            if effect.begins:
                # A begin that release 0.1.0 recorded has its values nowhere else.
                replaced[effect.name] = ledger.values_of(effect)
            _replace(effect, proposal)
            effect.may_repeat = [stored.earlier(name, effect) for name in proposal.may_repeat]
            proposed.append(effect)
    ledger.require_room(len(stored.names) + sum(effect.pk is None for effect in proposed))
    if proposed:
        # A later proposal replaces these in the ledger, so history keeps them.
        all_args = {effect.name: exact_json.raw(effect.args) for effect in proposed}
        summaries = {effect.name: effect.summary for effect in proposed}
        editable = {effect.name: effect.editable for effect in proposed if effect.editable}
        change.record(
            "effect.proposed",
            proposed,
            args=all_args,
            summaries=summaries,
            editable=editable,
            replaced=replaced,
        )


def _replace(effect: Effect, proposal: schemas.Proposal) -> None:
    args = exact_json.stored(proposal.args) or effect.args
    if not exact_json.same(args, effect.args):
        # A summary of other arguments would mislead the approver.
        effect.summary, effect.proposed_args = "", None
    effect.status, effect.approved, effect.result = Effect.Status.PROPOSED, False, None
    effect.summary, effect.args = proposal.summary or effect.summary, args
    effect.tool = effect.tool or proposal.tool
    effect.editable, effect.same_as = proposal.editable, None


class _Ledger:
    """A run's effects by name, in two queries for any number of proposals."""

    def __init__(self, run: Run, proposals: Sequence[schemas.Proposal]) -> None:
        self.run = run
        self.names = {effect.name: effect for effect in run.effects.defer(*EFFECT_VALUES)}
        self._alike = {effect.plain_name or effect.name: effect for effect in self.names.values()}
        found = filter(None, (self._find(proposal.name) for proposal in proposals))
        self._whole = run.effects.in_bulk([effect.pk for effect in found])

    def _find(self, name: str) -> Effect | None:
        return self.names.get(name) or self._alike.get(invisible.plain(name))

    def line(self, name: str) -> Effect:
        found = self._find(name)
        return self._whole[found.pk] if found else Effect.new(self.run, name)

    def earlier(self, name: str, proposed: Effect) -> str:
        """Only an older line can be repeated, so no two effects can stand for each other."""
        found = self._find(name)
        is_older = found is not None and (proposed.pk is None or found.pk < proposed.pk)
        if found is None or not is_older or found.status == Effect.Status.PLANNED:
            raise Refusal(
                "invalid", f"`may_repeat` has {quoted(name)}, which is no earlier effect."
            )
        return found.name
