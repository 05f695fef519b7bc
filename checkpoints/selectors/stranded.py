"""Agents and waiting runs that nobody can approve, because too few of their people are left."""

from collections.abc import Sequence

from django.contrib.auth.models import User

from checkpoints.models import Agent, Run, Status
from checkpoints.rules import policy
from checkpoints.rules.policy import Policy


def now() -> list[tuple[Agent | Run, str]]:
    """Each with the reason. A run is listed only if its agent's own policy would do."""
    found = [(each, its.shortfall) for each, its in _policies() if its.shortfall]
    agents = {each.pk for each, _ in found if isinstance(each, Agent)}
    return [(each, why) for each, why in found if getattr(each, "agent_id", None) not in agents]


def without(people: Sequence[User]) -> list[str]:
    """What would be stranded if these people left."""
    return [
        name_of(each)
        for each, its in _policies()
        if not its.shortfall and its.without(people).shortfall
    ]


def name_of(stranded: Agent | Run) -> str:
    return f"the agent {stranded}" if isinstance(stranded, Agent) else f"the run {stranded}"


def _policies() -> list[tuple[Agent | Run, Policy]]:
    agents = Agent.objects.in_bulk()
    narrowed = Run.objects.filter(status=Status.STOPPED, approver_ids__isnull=False)
    runs = list(narrowed.select_related("agent"))
    by_agent = [(agents[pk], its) for pk, its in policy.of_agents(agents.values()).items()]
    return [*by_agent, *zip(runs, policy.of_runs(runs), strict=True)]
