"""Saving checkpoints: one, or a batch that is saved whole or not at all."""

import json
from collections.abc import Iterator, Sequence
from uuid import UUID

from checkpoints import schemas
from checkpoints.common import exact_json, limits
from checkpoints.common.errors import Refusal
from checkpoints.models import Checkpoint, chunks
from checkpoints.rules import progress
from checkpoints.transitions import calls
from checkpoints.transitions.calls import Call, Receipt
from checkpoints.transitions.change import Change


class _Draft:
    """A checkpoint's values, encoded before the lock is taken: they can be megabytes."""

    def __init__(self, request: schemas.Save, markdown: bytes | None) -> None:
        self.request, self.markdown = request, markdown
        self.result, self.state = (
            exact_json.stored(request.result),
            exact_json.stored(request.state),
        )
        self.pieces = None if self.state is None else chunks.Pieces(self.state)


def save_checkpoint(
    call: Call, run_id: UUID, request: schemas.Save, markdown: bytes | None = None
) -> tuple[Receipt, Checkpoint]:
    receipt, [checkpoint] = save_checkpoints(call, run_id, [request], markdown)
    return receipt, checkpoint


def save_checkpoints(
    call: Call, run_id: UUID, requests: Sequence[schemas.Save], markdown: bytes | None = None
) -> tuple[Receipt, list[Checkpoint]]:
    drafts = [_Draft(request, markdown) for request in requests]
    saved: list[Checkpoint] = []

    def act(change: Change) -> int:
        calls.require_hold(call, change)
        if change.run.last_seq + len(drafts) > limits.CHECKPOINTS:
            detail = f"A run holds {limits.CHECKPOINTS:,} checkpoints at most. Stop or complete it."
            raise Refusal("limit_reached", detail)
        for draft in drafts:
            saved.append(_add(change, draft, saved))
        return change.run.last_seq

    receipt = calls.perform(call, run_id, act)
    if receipt.repeated:
        theirs = (receipt.number - len(drafts) + 1, receipt.number)
        stored = receipt.run.checkpoints.filter(seq__range=theirs).defer("result", "state")
        return receipt, list(stored.order_by("seq"))
    return receipt, saved


def _add(change: Change, draft: _Draft, unwritten: list[Checkpoint]) -> Checkpoint:
    run, request = change.run, draft.request
    checkpoint = Checkpoint(
        run=run,
        seq=run.last_seq + 1,
        attempt=run.attempt,
        step=request.step,
        kind=request.kind,
        finished=request.finishes_step,
        saved_at=change.now,
        result=draft.result,
        state=draft.pieces.store(run.id) if draft.pieces else None,
        markdown=draft.markdown,
    )
    checkpoint.whole_state = draft.state
    if request.note is not None:
        _attach_note(checkpoint, request.note, unwritten)
        run.note_seq = checkpoint.seq
    if draft.state is not None:
        run.state_seq = checkpoint.seq
    change.rows.append(checkpoint)
    run.last_seq = checkpoint.seq
    run.saved_at = run.progressed_at = change.now
    change.revise()
    change.record(
        "checkpoint.saved", seq=checkpoint.seq, step=checkpoint.step, digest=checkpoint.digest()
    )
    return checkpoint


def _attach_note(checkpoint: Checkpoint, given: schemas.Note, unwritten: list[Checkpoint]) -> None:
    note = given.model_dump(exclude_unset=True)
    if checkpoint.kind == Checkpoint.Kind.QUICK:
        in_this_batch = [each.note for each in unwritten if each.note is not None]
        last = in_this_batch[-1] if in_this_batch else progress.note_of(checkpoint.run)
        note = json.loads(last or "{}") | note
    checkpoint.note = exact_json.dumps(note, ensure_ascii=False)
    checkpoint.note_words = "\n".join(_passages(note)).casefold()


def _passages(note: dict[str, str | list[str] | dict[str, str]]) -> Iterator[str]:
    for value in note.values():
        if isinstance(value, dict):
            yield from (f"{heading}\n{text}" for heading, text in value.items())
        else:
            yield from [value] if isinstance(value, str) else value
