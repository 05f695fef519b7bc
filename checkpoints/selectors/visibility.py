"""Who may see what in the admin. Seeing a run gives no right to decide on it."""

from typing import cast

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from checkpoints.models import Agent, Decision, Rule, Run
from checkpoints.rules import policy

# The permission that makes an auditor. The Auditor group has it.
AUDIT = "checkpoints.view_event"


def person_of(request: HttpRequest) -> User:
    """The admin lets only signed-in people through."""
    return cast(User, request.user)


def sees_everything(person: User) -> bool:
    return person.has_perm(AUDIT)


def agents_seen_by(person: User) -> QuerySet[Agent]:
    if sees_everything(person):
        return Agent.objects.all()
    return Agent.objects.filter(Q(owner=person) | Q(pk__in=policy.agents_naming(person)))


def runs_seen_by(person: User) -> QuerySet[Run]:
    runs = Run.objects.select_related("agent")
    if sees_everything(person):
        return runs
    seen = Q(agent__in=ids(agents_seen_by(person)))
    if Rule.objects.filter(group__user=person).exists():
        # A rule shows its group only the runs that need them, and those that they decided on.
        decided = Decision.objects.filter(
            person_id=person.pk, run__agent__rules__group__user=person
        )
        seen |= Q(id__in=policy.runs_named_by_rules(person)) | Q(id__in=decided.values("run"))
    return runs.filter(seen)


def ids(agents: QuerySet[Agent]) -> list[int]:
    """Read apart: a planner that cannot see which agents are meant may read every run."""
    return list(agents.values_list("pk", flat=True))


def manages(person: User, agent: Agent) -> bool:
    return person.is_superuser or agent.owner_id == person.pk
