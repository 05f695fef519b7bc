"""Who may resume. A policy chooses people; it never approves."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from checkpoints.models import Agent, Run


@dataclass(frozen=True)
class Policy:
    people: tuple[User, ...]
    quorum: int

    def names(self, person_id: int | None) -> bool:
        return any(person.pk == person_id for person in self.people)

    def require_reachable(self) -> None:
        if len(self.people) < self.quorum:
            raise ValidationError(
                f"The quorum is {self.quorum}, but the policy names {len(self.people)} who can "
                "sign in. Nobody could ever resume a run: name more people, or lower the quorum."
            )

    def narrowed_to(self, ids: list[int] | None) -> "Policy":
        if ids is None:
            return self
        return Policy(tuple(person for person in self.people if person.pk in ids), self.quorum)


def of_agent(agent: Agent) -> Policy:
    named = list(agent.approvers.values_list("pk", flat=True))
    groups = list(agent.approver_groups.values_list("pk", flat=True))
    owner = None if agent.lost_an_approver else agent.owner_id
    return Policy(people_among(named, groups, owner), agent.quorum)


def of_run(run: Run) -> Policy:
    return of_agent(run.agent).narrowed_to(run.approver_ids)


def of_runs(runs: Iterable[Run]) -> list[Policy]:
    by_agent: dict[int, Policy] = {}
    policies = []
    for run in runs:
        if run.agent_id not in by_agent:
            by_agent[run.agent_id] = of_agent(run.agent)
        policies.append(by_agent[run.agent_id].narrowed_to(run.approver_ids))
    return policies


def people_among(named: list[int], groups: list[int], owner_id: int | None) -> tuple[User, ...]:
    """The chosen people who can sign in. A group that is empty does not bring the owner back."""
    chosen = Q(pk__in=named) | Q(groups__in=groups) if groups else Q(pk__in=named or [owner_id])
    people = User.objects.filter(chosen, is_active=True, is_staff=True)
    return tuple(people.distinct().order_by("username"))


def agents_naming(person: User) -> QuerySet[Agent]:
    """`of_agent` turned round, in SQL."""
    if not (person.is_active and person.is_staff):
        return Agent.objects.none()
    names_nobody = Q(approvers=None, approver_groups=None, lost_an_approver=False)
    named = Q(approvers=person) | Q(approver_groups__user=person) | (names_nobody & Q(owner=person))
    return Agent.objects.filter(pk__in=Agent.objects.filter(named).values("pk"))


def runs_naming(person: User) -> Q:
    """`of_run` turned round, in SQL."""
    # The list of ids is JSON, and its text is all that both databases can search.
    not_left_out = Q(approver_ids__isnull=True) | Q(approver_ids__regex=rf"\D{person.pk}\D")
    return not_left_out & Q(agent__in=agents_naming(person).values("pk"))


def name_of(person: User) -> str:
    return person.get_full_name() or person.username


def label(person: User) -> str:
    name = person.get_full_name()
    return f"{name} ({person.username})" if name else person.username
