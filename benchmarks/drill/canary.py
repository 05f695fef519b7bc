# mypy: allow-untyped-calls
"""A run that is silent from its start, to show that the sweep still sees and alerts still go."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.drill.records import Records
from tests.support.receivers import HttpReceiver
from tests.support.services import eventually
from tests.support.site import Site

IDLE_TIMEOUT = 5
# Over the 30 seconds for which a killed sender keeps its lease.
LONGEST_WAIT = 45


class Canary:
    """It has an agent of its own, so the fleet and the approver never see its runs."""

    def __init__(self, site: Site, owner: str, receiver: HttpReceiver, records: Records) -> None:
        self.site, self.receiver, self.records = site, receiver, records
        token = site.add_agent("canary", "--owner", owner)["token"]
        self._headers = {"Authorization": f"Bearer {token}"}

    @contextmanager
    def through(self, fault: str) -> Iterator[None]:
        """The next fault might mend this one, so the stop is awaited here."""
        body = {"goal": fault, "idle_timeout": IDLE_TIMEOUT}
        run_id = self.site.api("POST", "/runs", body, headers=self._headers).json()["id"]
        yield
        try:
            eventually(lambda: self._is_announced(run_id), LONGEST_WAIT)
        except AssertionError:
            self.records.blinded_by.append(f"No stop was announced after: {fault}.")

    def _is_announced(self, run_id: str) -> bool:
        webhooks = self.receiver.documents("run.stopped")
        return any(webhook["data"]["run_id"] == run_id for webhook in webhooks)
