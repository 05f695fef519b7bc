"""The queue: the stopped runs that wait for one person."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from checkpoints.common import clock
from checkpoints.models import Agent, Decision, Effect, Run, Status

# An approval that is short of a quorum can expire, so the run comes back.
RECENTLY = timedelta(hours=1)
IN_DOUBT = Exists(Effect.objects.filter(run=OuterRef("pk"), status=Effect.Status.IN_DOUBT))


def agents_approved_by(person: User) -> QuerySet[Agent]:
    unnamed = Q(owner=person, approvers=None, approver_groups=None, lost_an_approver=False)
    return Agent.objects.filter(Q(approvers=person) | Q(approver_groups__user=person) | unnamed)


def waiting_for(person: User) -> QuerySet[Run]:
    """Those with effects in doubt first, then the oldest. A snoozed run stays in the queue."""
    agents = agents_approved_by(person).values("pk")
    # The list of ids is JSON, and its text is all that both databases can search.
    listed = Q(approver_ids__isnull=True) | Q(approver_ids__regex=rf"\D{person.pk}\D")
    stopped = Run.objects.filter(listed, status=Status.STOPPED, agent__in=agents)
    approvals = Decision.objects.filter(
        run=OuterRef("run"), kind=Decision.Kind.APPROVE, id__gt=OuterRef("id")
    ).annotate(origin=Coalesce("resume_from", 0))
    outvoted = approvals.exclude(verdicts=OuterRef("verdicts"), origin=OuterRef("origin"))
    theirs = Decision.objects.annotate(origin=Coalesce("resume_from", 0)).filter(
        ~Exists(outvoted),
        run=OuterRef("pk"),
        kind=Decision.Kind.APPROVE,
        revision=OuterRef("revision"),
        person_id=person.pk,
        at__gt=clock.now() - RECENTLY,
    )
    # A run that has this person's approval is waiting for somebody else.
    stopped = stopped.filter(~Exists(theirs)).select_related("agent")
    return stopped.annotate(in_doubt=IN_DOUBT).order_by("-in_doubt", "stopped_at", "id")
