from django.test import Client

from tests.support.alerts import deliver
from tests.support.doors import ok, sweep_as_usual


def problems():
    response = Client().get("/readyz")
    assert response.status_code == (503 if response.json()["problems"] else 200)
    return " ".join(response.json()["problems"])


def test_not_ready_without_sweeps(db, clock):
    assert "No sweep has run yet" in problems()
    sweep_as_usual()
    assert not problems()
    clock(30)
    assert "No sweep has run for 30 seconds" in problems()
    assert Client().get("/healthz").status_code == 200


def test_not_ready_while_alerts_are_left_waiting(worker, clock):
    ok(worker.stop())
    clock(90)
    sweep_as_usual()
    assert "Deliveries" in problems()
    deliver()
    assert not problems()
