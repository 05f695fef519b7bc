"""Moving the time, inside the tests' own process."""

import pytest
import time_machine


@pytest.fixture(autouse=True)
def database_travels_too(monkeypatch):
    """time_machine cannot move PostgreSQL's clock, so while it travels, its time stands in."""
    from checkpoints.common import clock

    is_remote, is_travelling = clock.is_remote, time_machine.escape_hatch.is_travelling
    monkeypatch.setattr(clock, "is_remote", lambda: is_remote() and not is_travelling())
