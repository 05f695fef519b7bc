"""An agent's questions: asked with a stop, and answered by the approval that is claimed."""

from collections.abc import Sequence
from typing import Any

from checkpoints import schemas
from checkpoints.common import exact_json
from checkpoints.models import Payload
from checkpoints.transitions.change import Change


def ask(change: Change, questions: Sequence[schemas.Question]) -> None:
    if questions:
        asked = [question.model_dump() for question in questions]
        Payload.objects.filter(run=change.run).update(questions=exact_json.dumps(asked))
        change.record("question.asked", questions=asked)


def answer(change: Change, answers: dict[str, Any]) -> None:
    """An answer to a question that was asked again replaces the earlier one."""
    payload = Payload.objects.filter(run=change.run)
    earlier = exact_json.loads(payload.values_list("answers", flat=True).get())
    payload.update(questions="[]", answers=exact_json.dumps(earlier | answers))
    change.record("question.answered", answers=answers)
