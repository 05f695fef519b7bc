"""Whether Runhold is doing its job."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from checkpoints import liveness
from checkpoints.common import clock
from checkpoints.common.responses import reply
from checkpoints.common.text import duration
from checkpoints.models import Event, Installation, Run
from notifications.delivery import outbox

SWEEP_STALL = timedelta(seconds=10)
BACKLOG_STALL = timedelta(seconds=60)


def stalls() -> list[str]:
    """What is not keeping up, in sentences for an operator."""
    found = []
    age, long_ago = liveness.age(liveness.SWEEP), clock.now() - BACKLOG_STALL
    if age is None or age > SWEEP_STALL:
        since = f"for {duration(age.total_seconds())}" if age else "yet"
        found.append(
            f"No sweep has run {since}, so silent runs go unnoticed. "
            "Check the Celery worker, beat and the broker."
        )
    elif age < timedelta(0):
        found.append(
            "The clock was set back, and no sweep has run since. "
            "If this lasts, check the Celery worker, beat and the broker."
        )
    elif overdue := Run.objects.filter(deadline__lt=long_ago).order_by("deadline").first():
        found.append(f"The sweep has not dealt with run {overdue.id}. The worker's log says why.")
    web = liveness.age(liveness.WEB)
    if web is not None and web > SWEEP_STALL:
        found.append(f"No web process has listened to agents for {duration(web.total_seconds())}.")
    unheard = liveness.age(liveness.UNHEARD)
    if unheard is not None and abs(unheard) <= liveness.GAP:
        found.append(
            "Agents are not being heard in time, so silent runs go unnoticed. "
            "A web process is overloaded or frozen, or the database is locked."
        )
    unsent = outbox.due(long_ago).exists()
    if unsent or Event.objects.filter(pending=True, at__lt=long_ago).exists():
        found.append("Deliveries are over a minute behind. Check the Celery worker and its log.")
    return found


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    Installation.objects.exists()
    return reply({"ok": True})


@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    problems = stalls()
    return reply({"ok": not problems, "problems": problems}, 503 if problems else 200)
