"""The queue: the stopped runs that wait for one person."""

from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet

from checkpoints.common import clock
from checkpoints.models import Decision, Effect, Run, Status
from checkpoints.rules import policy, quorum

IN_DOUBT = Exists(Effect.objects.filter(run=OuterRef("pk"), status=Effect.Status.IN_DOUBT))


def waiting_for(person: User) -> QuerySet[Run]:
    """Those with effects in doubt first, then the oldest. A snoozed run stays in the queue."""
    stopped = Run.objects.filter(policy.runs_naming(person), status=Status.STOPPED)
    stopped = stopped.select_related("agent")
    waiting = stopped.exclude(id__in=_waiting_for_others(stopped, person))
    return waiting.annotate(in_doubt=IN_DOUBT).order_by("-in_doubt", "stopped_at", "id")


def _waiting_for_others(stopped: QuerySet[Run], person: User) -> list[UUID]:
    """The runs on which this person's approval still counts."""
    theirs = Decision.objects.filter(
        run=OuterRef("pk"),
        kind=Decision.Kind.APPROVE,
        revision=OuterRef("revision"),
        person_id=person.pk,
    )
    runs = list(stopped.filter(Exists(theirs)))
    tallies = quorum.tallies(runs, policy.of_runs(runs), clock.now())
    counted = zip(runs, tallies, strict=True)
    return [run.id for run, tally in counted if tally.of_person(person.pk)]
