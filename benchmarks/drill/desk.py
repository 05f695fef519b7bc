# mypy: allow-untyped-calls
"""The approver: asks the bank what happened, says so on the review form, and approves."""

import threading
import time
from contextlib import suppress
from typing import Any

import requests

from benchmarks.drill.agent import EDITED
from benchmarks.drill.bank import Bank
from benchmarks.drill.fleet import Fleet
from benchmarks.drill.records import Approval, Records, Write
from tests.support.site import Approver, Site


class Desk:
    def __init__(self, site: Site, name: str, bank: Bank, fleet: Fleet, records: Records) -> None:
        self.site, self.bank, self.fleet, self.records = site, bank, fleet, records
        self._person, self._closing = Approver(site.url, name), threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(5)

    def _work(self) -> None:
        while not self._closing.wait(0.5):
            # A fault may cut a call short, or give a page with no form. The run is listed again.
            with suppress(requests.RequestException, LookupError):
                for run in self._unattended("stopped"):
                    decide = self._reject if run["reason"] == "effect_conflict" else self._approve
                    decide(run)
                self.fleet.offer(*(run["key"] for run in self._unattended("approved")))

    def _unattended(self, status: str) -> list[dict[str, Any]]:
        """An agent that still has a run may be about to pay, so no verdict would be safe."""
        page = self.site.api("GET", f"/runs?status={status}&limit=200")
        page.raise_for_status()
        return [run for run in page.json()["items"] if not self.fleet.has(run["key"])]

    def _reject(self, run: dict[str, Any]) -> None:
        """A run that may have paid twice is not let loose again. The checks report it."""
        self._person.decide(run["review_url"], "reject", comment="It may have paid twice.")
        self.fleet.offer(run["key"])

    def _approve(self, run: dict[str, Any]) -> None:
        key, attempt = run["key"], run["attempt"]
        verdicts = []

        def truth(idempotency_key: str) -> str:
            verdicts.append("happened" if self.bank.has_paid(key) else "did_not_happen")
            return verdicts[-1]

        self.records.approvals.append(Approval(key, attempt, time.time()))
        # With the listed revision, this cannot approve a later stop than the one just recorded.
        choices = _choices(run)
        page = self._person.decide(
            run["review_url"], verdict=truth, choices=choices, revision=run["revision"]
        )
        if page.ok and f"Approved {key}." in page.text:
            self.records.writes.append(Write(key, attempt, "run.approved"))
            self.records.verdicts += verdicts
            self.records.choices += choices
            # Two workers race for each approval.
            self.fleet.offer(key, key)


def _choices(run: dict[str, Any]) -> dict[str, str]:
    if run["reason"] == "possible_repeat":
        return {"repeat-": "same"}
    if any(effect["status"] == "proposed" for effect in run["effects"]):
        by_plot = {"edited": {"edit-": str(EDITED)}, "denied": {"proposal-": "deny"}}
        return by_plot.get(run["key"].partition(".")[2], {})
    return {}
