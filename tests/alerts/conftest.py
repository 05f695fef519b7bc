import pytest

from tests.support.alerts import deliver


@pytest.fixture
def settle(clock):
    """Deliver until paced channels have had their turns."""

    def several_rounds():
        for _ in range(4):
            deliver()
            clock(2)

    return several_rounds
