"""What a changed policy does to the runs that wait under it, and a timeout to those that run."""

from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction

from checkpoints.common import clock, keys
from checkpoints.history import installation
from checkpoints.models import Agent, EventType, Run, Status
from checkpoints.rules import policy, quorum
from checkpoints.transitions import states
from checkpoints.transitions.change import RUNHOLD, Change, changing, commit, locked

BATCH = 100


def apply_changes() -> None:
    """Safe to repeat: an agent whose policy comes out as before is left alone."""
    agents = list(Agent.objects.all())
    policies = policy.of_agents(agents)
    digests = {agent.pk: _digest(agent, policies[agent.pk]) for agent in agents}
    if changed := [agent for agent in agents if agent.policy_digest != digests[agent.pk]]:
        _apply(changed, digests)
    _apply_timeouts(agents)


def can_widen(run: Run) -> bool:
    is_narrowed = run.approver_ids is not None and not run.is_widened
    return is_narrowed and run.status == Status.STOPPED and bool(policy.of_run(run).shortfall)


def widen(administrator: User, run_id: UUID) -> bool:
    """Give a run whose own approvers have left to its agent's whole policy."""
    with changing(run_id, f"person:{administrator.username}") as change:
        if not (administrator.is_superuser and can_widen(change.run)):
            return False
        change.run.is_widened = True
        change.revise()
        change.record("run.widened", name=policy.name_of(administrator))
        why = "Its own approvers have left, so anyone whom the agent's policy names may decide."
        change.record(EventType.REMINDER, why=why)
        return True


def _digest(agent: Agent, its_policy: policy.Policy) -> str:
    people = [person.pk for person in its_policy.people]
    rules = [(str(each.rule), [one.pk for one in each.members]) for each in its_policy.requirements]
    first_version = (people, agent.quorum, agent.gates, agent.approval_ttl)
    return keys.digest(*first_version, *rules)


@transaction.atomic
def _apply(agents: list[Agent], digests: dict[int, str]) -> None:
    held = locked().filter(agent__in=agents, status__in=[Status.STOPPED, Status.APPROVED])
    changes = Change.batch(list(held.order_by("id")), installation.actor.get())
    approved = [change.run for change in changes if change.run.status == Status.APPROVED]
    counted = quorum.tallies(approved, policy.of_runs(approved), clock.now())
    tallies = dict(zip(approved, counted, strict=True))
    for change in changes:
        if change.run in tallies:
            states.lapse_if_unsound(change, tallies[change.run])
        else:
            change.revise()
            change.record("policy.changed")
    commit(changes)
    for agent in agents:
        agent.policy_digest = digests[agent.pk]
    Agent.objects.bulk_update(agents, ["policy_digest"])


def _apply_timeouts(agents: list[Agent]) -> None:
    """A silent run makes no write that would work its deadline out again."""
    by_id = {agent.pk: agent for agent in agents}
    outdated = []
    for run in Run.objects.filter(status=Status.RUNNING, agent__in=agents).defer("goal", "detail"):
        run.agent = by_id[run.agent_id]
        if run.deadline != run.silent_at()[0]:
            outdated.append(run.id)
    for start in range(0, len(outdated), BATCH):
        with transaction.atomic():
            runs = locked().filter(id__in=outdated[start : start + BATCH]).order_by("id")
            commit(Change.batch(list(runs), RUNHOLD))
