import pytest
from django.db import connection

from benchmarks.drill import faults, guards
from benchmarks.drill.drill import drill


@pytest.fixture
def stack():
    return "postgres" if connection.vendor == "postgresql" else "sqlite"


def test_every_promise_holds_through_each_kind_of_fault(tmp_path, stack):
    report = drill(tmp_path, stack, 40, len(faults.kinds(stack)) + 2, seed=1, without=None)
    assert report.passed, str(report)


@pytest.mark.parametrize(
    ("guard", "violation"),
    [("approval", "resumes without an approval"), ("outbox", "stops unannounced")],
)
@pytest.mark.one_pass
def test_the_drill_sees_a_broken_promise_when_its_guard_is_cut(tmp_path, guard, violation):
    report = drill(tmp_path, "sqlite", 3, 1, seed=1, without=guard, deck=["kill beat"])
    assert report.violations[violation], str(report)


@pytest.mark.one_pass
def test_the_drill_sees_a_second_payment_when_the_ledger_is_off(tmp_path):
    report = drill(tmp_path, "sqlite", 5, 1, seed=1, without="ledger", deck=["kill beat"])
    assert not report.passed
    # One had reported its payment, and a person had vouched for the other's.
    assert sorted(report.violations["runs paid twice"]) == [
        "2.capped was paid 2 times.",
        "3.reply-lost was paid 2 times.",
    ], str(report)
    # One fault cannot vouch for the other kinds, and the report says so.
    assert "kill web" in report.missing


@pytest.mark.one_pass
def test_the_drill_sees_live_runs_stopped_when_an_outage_gives_no_fresh_timeout(tmp_path):
    report = drill(tmp_path, "sqlite", 8, 1, seed=5, without="grace", deck=["long outage of serve"])
    assert report.violations["live runs stopped"], str(report)


@pytest.mark.parametrize("guard", guards.GUARDS)
@pytest.mark.one_pass
def test_each_guard_can_still_be_cut(tmp_path, guard):
    file = guards.GUARDS[guard].file
    cut = (guards.copy_without(guard, tmp_path) / file).read_text()
    assert cut != (guards.SOURCE / file).read_text()
    compile(cut, file, "exec")
