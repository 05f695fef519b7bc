"""Who may resume. A policy chooses people; it never approves."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from checkpoints.models import Agent, Effect, Rule, Run, Status
from checkpoints.rules import gates
from checkpoints.rules.choices import Choices, latest_choices

People = tuple[User, ...]
CAN_SIGN_IN = Q(is_active=True, is_staff=True)


@dataclass(frozen=True)
class Requirement:
    """A rule, with the members of its group."""

    rule: Rule
    members: People

    def names(self, person_id: int) -> bool:
        return any(member.pk == person_id for member in self.members)


@dataclass(frozen=True)
class Policy:
    people: People
    quorum: int
    # For an agent, all its rules. For a run, those that its proposals match.
    requirements: tuple[Requirement, ...] = ()

    def names(self, person_id: int | None) -> bool:
        return any(person.pk == person_id for person in self.people)

    @property
    def shortfall(self) -> str | None:
        """Why no approvals could ever be enough, if that is so."""
        if len(self.people) < self.quorum:
            able = len(self.people)
            return f"The quorum is {self.quorum}, but the policy names {able} who can sign in."
        for each in self.requirements:
            if len(each.members) < each.rule.quorum:
                return f"{each.rule}, but that group has {len(each.members)} who can sign in."
        return None

    def without(self, leavers: Sequence[User]) -> "Policy":
        def staying(people: People) -> People:
            return tuple(person for person in people if person not in leavers)

        rules = tuple(replace(each, members=staying(each.members)) for each in self.requirements)
        return Policy(staying(self.people), self.quorum, rules)

    def require_reachable(self) -> None:
        if self.shortfall:
            cure = "Nobody could ever resume a run: name more people, or lower the quorum."
            raise ValidationError(f"{self.shortfall} {cure}")


def of_agent(agent: Agent) -> Policy:
    return of_agents([agent])[agent.pk]


def of_agents(agents: Iterable[Agent]) -> dict[int, Policy]:
    """A few queries for any number of agents."""
    by_id = {agent.pk: agent for agent in agents}
    named = _links(Agent.approvers.through, "agent", "user", by_id)
    groups = _links(Agent.approver_groups.through, "agent", "group", by_id)
    rules = defaultdict(list)
    for rule in Rule.objects.filter(agent__in=list(by_id)).select_related("group"):
        rules[rule.agent_id].append(rule)
    wanted = {rule.group_id for theirs in rules.values() for rule in theirs}.union(*groups.values())
    members = _links(User.groups.through, "group", "user", wanted)

    chosen = {}
    for pk, agent in by_id.items():
        chosen[pk] = named[pk].union(*(members[group] for group in groups[pk]))
        # A group that is empty, or a person who was deleted, does not bring the owner back.
        if not (named[pk] or groups[pk] or agent.lost_an_approver):
            chosen[pk] = {agent.owner_id}
    everyone = set[int]().union(*chosen.values(), *members.values())
    able = User.objects.filter(CAN_SIGN_IN).in_bulk(everyone)

    def people(ids: set[int]) -> People:
        return _in_order(able[pk] for pk in ids if pk in able)

    return {
        pk: Policy(
            people(chosen[pk]),
            agent.quorum,
            tuple(Requirement(rule, people(members[rule.group_id])) for rule in rules[pk]),
        )
        for pk, agent in by_id.items()
    }


def of_run(run: Run, choices: Choices | None = None) -> Policy:
    """With `choices`: the policy as it would be if those were approved."""
    return of_runs([run], choices)[0]


def of_runs(runs: Sequence[Run], choices: Choices | None = None) -> list[Policy]:
    by_agent = of_agents(run.agent for run in runs)
    may_wait = (Status.STOPPED, Status.APPROVED, Status.REJECTED)
    ruled = [run for run in runs if by_agent[run.agent_id].requirements and run.status in may_wait]
    proposals = defaultdict(list)
    for effect in Effect.objects.filter(Effect.IS_PROPOSAL, run__in=ruled):
        proposals[effect.run_id].append(effect)
    latest = latest_choices(ruled)
    return [
        _for_run(
            by_agent[run.agent_id], run, proposals[run.id], choices or latest.get(run.id, Choices())
        )
        for run in runs
    ]


def _for_run(of_agent: Policy, run: Run, proposals: list[Effect], choices: Choices) -> Policy:
    people = set(of_agent.people)
    if run.approver_ids is not None and not run.is_widened:
        people = {person for person in people if person.pk in run.approver_ids}
    allowed = [effect for effect in proposals if choices.allows(effect.name)]
    needed = []
    for requirement in of_agent.requirements:
        rule = requirement.rule
        if any(gates.applies(rule, run, effect, choices.args_of(effect)) for effect in allowed):
            needed.append(requirement)
            people.update(requirement.members)
        elif any(gates.applies(rule, run, effect, effect.args) for effect in proposals):
            # The group is no longer needed, but its members may be the ones who deny or lower it.
            people.update(requirement.members)
    return replace(of_agent, people=_in_order(people), requirements=tuple(needed))


def _links(table: Any, owner: str, other: str, ids: Iterable[int]) -> dict[int, set[int]]:
    links = defaultdict(set)
    for pk, linked in table.objects.filter(**{f"{owner}__in": list(ids)}).values_list(owner, other):
        links[pk].add(linked)
    return links


def _in_order(people: Iterable[User]) -> People:
    return tuple(sorted(people, key=lambda person: person.username))


def agents_naming(person: User) -> QuerySet[Agent]:
    """`of_agent` turned round, in SQL."""
    if not (person.is_active and person.is_staff):
        return Agent.objects.none()
    names_nobody = Q(approvers=None, approver_groups=None, lost_an_approver=False)
    named = Q(approvers=person) | Q(approver_groups__user=person) | (names_nobody & Q(owner=person))
    return Agent.objects.filter(pk__in=Agent.objects.filter(named).values("pk"))


def runs_naming(person: User) -> Q:
    """`of_run` turned round, in SQL, for runs that are held."""
    # The list of ids is JSON, and its text is all that both databases can search.
    not_left_out = Q(approver_ids__isnull=True) | Q(approver_ids__regex=rf"\D{person.pk}\D")
    not_left_out |= Q(is_widened=True)
    by_agent = not_left_out & Q(agent__in=agents_naming(person).values("pk"))
    return by_agent | Q(id__in=runs_named_by_rules(person))


def runs_named_by_rules(person: User) -> list[UUID]:
    """Rules read arguments, which SQL cannot, so each held run of their agents is asked."""
    agents = list(Rule.objects.filter(group__user=person).values_list("agent", flat=True))
    held = Run.objects.filter(agent__in=agents, status__in=[Status.STOPPED, Status.APPROVED])
    runs = list(held.select_related("agent"))
    policies = zip(runs, of_runs(runs), strict=True)
    return [run.id for run, policy in policies if policy.names(person.pk)]


def people_among(named: list[int], groups: list[int], owner_id: int | None) -> People:
    """Whom a form would name, before it is saved."""
    if not (named or groups):
        named = [owner_id] if owner_id else []
    chosen = Q(pk__in=named) | Q(groups__in=groups)
    return _in_order(User.objects.filter(chosen, CAN_SIGN_IN).distinct())


def name_of(person: User) -> str:
    return person.get_full_name() or person.username


def label(person: User) -> str:
    name = person.get_full_name()
    return f"{name} ({person.username})" if name else person.username


def administrators() -> QuerySet[User]:
    return User.objects.filter(CAN_SIGN_IN, is_superuser=True)


def addresses_of(people: QuerySet[User]) -> list[str]:
    return list(people.filter(is_active=True).exclude(email="").values_list("email", flat=True))
