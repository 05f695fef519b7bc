"""Where SQL repeats a rule, or stands in for the ORM, the two give the same answer."""

from contextlib import contextmanager
from datetime import timedelta

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.forms import model_to_dict
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from checkpoints.common import plain_sql
from checkpoints.models import Agent, Run, Status
from checkpoints.rules import claimable, policy, quorum
from checkpoints.transitions.change import changing

quick = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
some_of_three = st.sets(st.integers(0, 2))
offsets = st.sampled_from([-1, 0, 1])


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@quick
@given(st.sampled_from(Status), offsets, st.none() | offsets)
def test_what_is_claimable(worker, status, deadline, not_before):
    now = timezone.now()
    times = {"deadline": deadline, "not_before": not_before}
    times = {
        name: None if by is None else now + timedelta(seconds=by) for name, by in times.items()
    }
    Run.objects.update(status=status, **times)
    met = quorum.Tally([], policy.Policy((), quorum=0), None)
    in_python = claimable.obstacle(worker.row, met, now) is None
    assert Run.objects.filter(claimable.condition(now)).exists() is in_python


@quick
@given(
    some_of_three,
    some_of_three,
    st.booleans(),
    some_of_three,
    st.none() | some_of_three,
    st.booleans(),
)
def test_whom_a_policy_names(
    agent, worker, outsider, named, members, has_group, gone, narrowed, lost
):
    with undone():
        everyone, group = list(User.objects.order_by("id")), Group.objects.create(name="Payments")

        def ids(numbers):
            return [everyone[number].pk for number in sorted(numbers)]

        agent.approvers.set(ids(named))
        agent.approver_groups.set([group] if has_group else [])
        group.user_set.set(ids(members))
        User.objects.filter(pk__in=ids(gone)).update(is_active=False)
        Agent.objects.update(lost_an_approver=lost)
        Run.objects.update(
            status="stopped", approver_ids=None if narrowed is None else ids(narrowed)
        )
        in_sql = {
            p for p in User.objects.all() if Run.objects.filter(policy.runs_naming(p)).exists()
        }
        assert in_sql == set(policy.of_run(worker.row).people)


@quick
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    st.none() | st.lists(st.integers(0, 9)),
    st.booleans(),
)
def test_plain_sql_stores_and_reads_what_the_orm_does(worker, detail, approver_ids, via_hook):
    columns = {"detail": detail, "approver_ids": approver_ids, "via_hook": via_hook}
    columns |= {"not_before": timezone.now(), "reason": None}
    plain_sql.write([plain_sql.update(worker.row, columns)])
    assert Run.objects.values(*columns).get() == columns
    assert model_to_dict(plain_sql.select_one(Run, id=worker.id)) == model_to_dict(worker.row)


def test_a_change_sees_an_edit_inside_a_json_field(worker):
    with changing(worker.id, "test") as change:
        change.run.set_aside.append([1, 2])
    assert worker.row.set_aside == [[1, 2]]
