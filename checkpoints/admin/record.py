"""The pages behind the review: each checkpoint, the whole history, and large values."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from checkpoints.admin import review_page, values
from checkpoints.admin.pages import page
from checkpoints.admin.review import about_a_run
from checkpoints.common import exact_json
from checkpoints.common.text import cut, decoded, storable
from checkpoints.models import Payload, Run, Status
from checkpoints.rules import progress

PER_PAGE = 50
MOST_CHANGES = 50


@dataclass(frozen=True)
class Difference:
    what: str
    before: str | None
    after: str | None


@require_safe
@about_a_run
def checkpoints(request: HttpRequest, run: Run) -> HttpResponse:
    rows = run.checkpoints.defer("note", "note_words", "result", "state", "markdown")
    listing = Paginator(rows.order_by("-seq"), PER_PAGE).get_page(request.GET.get("page"))
    return page(request, "review/checkpoints", title="Checkpoints", run=run, listing=listing)


@require_safe
@about_a_run
def checkpoint(request: HttpRequest, run: Run, seq: int) -> HttpResponse:
    saved = get_object_or_404(run.checkpoints.defer("state"), seq=seq)
    # After an approver went back, the checkpoint before this one is the one gone back to.
    previous = min((first - 1 for first, last in run.set_aside if last == seq - 1), default=seq - 1)
    before, after = review_page.knowledge_at(run, previous), review_page.knowledge_at(run, seq)
    changes = [*_note_changes(before, after), *_state_changes(run, before, after)]
    return page(
        request,
        "review/checkpoint",
        title=f"Checkpoint {seq}",
        run=run,
        checkpoint=saved,
        previous=previous,
        knowledge=after,
        result=values.shown(
            saved.result, review_page.value_url(run.id, "checkpoint", seq, "result")
        ),
        changes=changes[:MOST_CHANGES],
        more_changes=max(len(changes) - MOST_CHANGES, 0),
        is_set_aside=not progress.counts(run, seq),
        can_go_back=run.status == Status.STOPPED and progress.can_go_back_to(run, seq),
    )


@require_safe
@about_a_run
def history(request: HttpRequest, run: Run) -> HttpResponse:
    listing = Paginator(run.events.order_by("-seq"), PER_PAGE).get_page(request.GET.get("page"))
    return page(request, "review/history", title="History", run=run, listing=listing)


@require_safe
@about_a_run
def value(request: HttpRequest, run: Run, holder: str, number: int, field: str) -> HttpResponse:
    """One whole value, as plain text that a browser will not run."""
    sources: dict[str, tuple[Any, tuple[str, ...]]] = {
        "run": (Payload.objects.filter(run=run), ("state", "result")),
        "checkpoint": (run.checkpoints.filter(seq=number), ("state", "result", "markdown")),
        "effect": (run.effects.filter(pk=number), ("args", "other_args", "result")),
    }
    rows, fields = sources.get(holder, (None, ()))
    content = rows.values_list(field, flat=True).first() if field in fields else None
    if content is None:
        raise Http404
    text = content if isinstance(content, str) else storable(decoded(bytes(content)))
    return HttpResponse(text, "text/plain; charset=utf-8")


def _note_changes(before: review_page.Knowledge, after: review_page.Knowledge) -> list[Difference]:
    old, new = ({s.label: s for s in known.sections} for known in (before, after))
    changes = []
    for label in old | new:
        was, now = (side[label].passages if label in side else [] for side in (old, new))
        kept = set(was) & set(now)
        gone, come = ("\n".join(p for p in side if p not in kept) for side in (was, now))
        if gone or come:
            changes.append(Difference(label, _short(gone or None), _short(come or None)))
    return changes


def _state_changes(
    run: Run, before: review_page.Knowledge, after: review_page.Knowledge
) -> list[Difference]:
    if before.state_seq == after.state_seq:
        return []
    old, new = (_members(progress.state_at(run, known.state_seq)) for known in (before, after))
    return [
        Difference(cut(name, 100), _short(old.get(name)), _short(new.get(name)))
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _members(stored: str | None) -> dict[str, str]:
    if stored is None:
        return {}
    state = exact_json.loads(stored)
    members = state.items() if isinstance(state, dict) else [(None, state)]
    return {
        "State" if name is None else f"State: {name}": exact_json.dumps(member, ensure_ascii=False)
        for name, member in members
    }


def _short(text: str | None) -> str | None:
    return text and cut(text, 500)
