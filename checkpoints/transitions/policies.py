"""What a changed policy does to the runs that wait under it, and a timeout to those that run."""

from django.db import transaction

from checkpoints.common import keys
from checkpoints.history import installation
from checkpoints.models import Agent, Status
from checkpoints.rules import policy
from checkpoints.transitions import states
from checkpoints.transitions.change import RUNHOLD, Change, commit, locked

BATCH = 100


def apply_changes() -> None:
    """Safe to repeat: an agent whose policy comes out as before is left alone."""
    for agent in Agent.objects.all():
        people = [person.pk for person in policy.of_agent(agent).people]
        digest = keys.digest(people, agent.quorum, agent.gates, agent.approval_ttl)
        if digest != agent.policy_digest:
            _apply(agent, digest)
        _apply_timeouts(agent)


@transaction.atomic
def _apply(agent: Agent, digest: str) -> None:
    held = locked().filter(agent=agent, status__in=[Status.STOPPED, Status.APPROVED]).order_by("id")
    changes = [Change(run, installation.actor.get()) for run in held]
    for change in changes:
        if change.run.status == Status.APPROVED:
            states.lapse_if_unsound(change)
        else:
            change.revise()
            change.record("policy.changed")
    commit(changes)
    Agent.objects.filter(pk=agent.pk).update(policy_digest=digest)


def _apply_timeouts(agent: Agent) -> None:
    """A silent run makes no write that would work its deadline out again."""
    running = agent.runs.filter(status=Status.RUNNING).defer("goal", "detail")
    outdated = [run.id for run in running if run.deadline != run.silent_at()[0]]
    for start in range(0, len(outdated), BATCH):
        with transaction.atomic():
            runs = locked().filter(id__in=outdated[start : start + BATCH]).order_by("id")
            commit(Change.batch(list(runs), RUNHOLD))
