"""The pages behind the review: checkpoints, decisions, done effects, history and large values."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from checkpoints.admin import event_text, review_page, values
from checkpoints.admin.entries import Entry, Ledger
from checkpoints.admin.knowledge import Knowledge, knowledge, knowledge_at
from checkpoints.admin.pages import page
from checkpoints.admin.review import about_a_run
from checkpoints.common import exact_json
from checkpoints.common.text import cut, decoded, storable
from checkpoints.models import Effect, Payload, Run, Status, chunks
from checkpoints.rules import progress
from checkpoints.selectors.seen import Seen, as_seen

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
    before, after = knowledge_at(run, previous), knowledge_at(run, seq)
    changes = [*_note_changes(before, after), *_state_changes(run, before, after)]
    return page(
        request,
        "review/checkpoint",
        title=f"Checkpoint {seq}",
        run=run,
        checkpoint=saved,
        previous=previous,
        knowledge=after,
        result=values.shown(saved.result, values.url_of(run.id, "checkpoint", seq, "result")),
        changes=changes[:MOST_CHANGES],
        more_changes=max(len(changes) - MOST_CHANGES, 0),
        is_set_aside=not progress.counts(run, seq),
        can_go_back=run.status == Status.STOPPED and progress.can_go_back_to(run, seq),
    )


@require_safe
@about_a_run
def history(request: HttpRequest, run: Run) -> HttpResponse:
    listing = Paginator(run.events.order_by("-seq"), PER_PAGE).get_page(request.GET.get("page"))
    decisions = {each.decision.digest(): each for each in review_page.decisions_of(run)}
    lines = [
        {
            "event": event,
            "sentence": event_text.sentence(event),
            "listed": decisions.get(event.details.get("digest", "")),
            "recorded": values.bounded(values.unescaped(event.data[: 6 * values.LONGEST_SHOWN])),
        }
        for event in listing
    ]
    return page(request, "review/history", title="History", run=run, listing=listing, lines=lines)


@require_safe
@about_a_run
def decision(request: HttpRequest, run: Run, number: int) -> HttpResponse:
    """The run as one person saw it, with what they chose."""
    listed = next((each for each in review_page.decisions_of(run) if each.number == number), None)
    if listed is None:
        raise Http404
    context: dict[str, object] = {"title": f"Decision {number}", "run": run, "listed": listed}
    if seen := Seen.kept_by(listed.decision):
        context["seen"] = seen
        context["ledger"] = Ledger(run.id, seen, decision=listed.decision, number=number)
        context["knowledge"] = knowledge(run, seen.note_seq, seen.state_seq)
    return page(request, "review/decision", 200, **context)


@require_safe
@about_a_run
def effects(request: HttpRequest, run: Run) -> HttpResponse:
    ids = run.effects.filter(status=Effect.Status.DONE).values_list("pk", flat=True)
    listing = Paginator(ids, PER_PAGE).get_page(request.GET.get("page"))
    entries = [Entry(each, run.id) for each in as_seen(run.effects.filter(pk__in=list(listing)))]
    title = "Side effects that are done"
    return page(request, "review/effects", title=title, run=run, listing=listing, entries=entries)


@require_safe
@about_a_run
def value_as_seen(
    request: HttpRequest, run: Run, number: int, effect_id: int, field: str
) -> HttpResponse:
    """An effect's whole arguments as a decision kept them. The ledger's may have changed since."""
    decision = run.decisions.all()[number - 1] if 0 < number <= run.decisions.count() else None
    seen = Seen.kept_by(decision) if decision else None
    effect = next((e for e in seen.effects if e.pk == effect_id), None) if seen else None
    if effect is None or field not in ("args", "other_args") or getattr(effect, field) is None:
        raise Http404
    return _as_text(values.unescaped(getattr(effect, field)))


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
    if isinstance(content, str):
        return _as_text(values.unescaped(chunks.unpack(run.id, content) or ""))
    return _as_text(storable(decoded(bytes(content))))


def _as_text(text: str) -> HttpResponse:
    return HttpResponse(text, "text/plain; charset=utf-8")


def _note_changes(before: Knowledge, after: Knowledge) -> list[Difference]:
    old, new = ({s.label: s for s in known.sections} for known in (before, after))
    changes = []
    for label in old | new:
        was, now = (side[label].passages if label in side else [] for side in (old, new))
        kept = set(was) & set(now)
        gone, come = ("\n".join(p for p in side if p not in kept) for side in (was, now))
        if gone or come:
            changes.append(Difference(label, _short(gone or None), _short(come or None)))
    return changes


def _state_changes(run: Run, before: Knowledge, after: Knowledge) -> list[Difference]:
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
