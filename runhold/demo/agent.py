"""A bank's dispute agent, on the plain HTTP API. The same program starts a run and resumes it.

Usage: agent.py LEDGER_FILE, with RUNHOLD_URL and RUNHOLD_TOKEN set.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests

KEY = "dispute-4711"
CREDIT = {"account": "4417-0092", "amount": "184.20", "currency": "EUR"}
PLAN = [
    "verify_customer",
    "fetch_transactions",
    {"id": "issue_credit", "effects": ["provisional_credit"]},
    "score_fraud",
    "draft_summary",
]


class DisputeAgent:
    def __init__(self, ledger: Path) -> None:
        self.ledger = ledger
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {os.environ['RUNHOLD_TOKEN']}"
        self.url = f"{os.environ['RUNHOLD_URL']}/api/v1/runs"

    def post(self, path: str, **body: object) -> Any:
        response = self.http.post(self.url + path, json=body, timeout=30)
        if not response.ok and response.json()["code"] != "run_exists":
            sys.exit(response.json()["detail"])
        return response.json()

    def work(self) -> None:
        run = self.post("", key=KEY, goal="Settle the card dispute over EUR 184.20", plan=PLAN)
        if "lease" not in run:
            run = self.post(f"/{run['run_id']}/claim")
            print(f"claimed the run, approved by {run['approved_by'][0]['name']}")
        self.url += f"/{run['id']}"
        self.http.headers["Runhold-Lease"] = run["lease"]

        steps: dict[str, Callable[[], object]] = {
            "verify_customer": lambda: {"verified": True},
            "fetch_transactions": lambda: [{"merchant": "Quayside Audio", "amount": "184.20"}],
            "issue_credit": self.issue_credit,
            "score_fraud": self.score_fraud,
            "draft_summary": lambda: "The charge looks fraudulent. The credit should stand.",
        }
        for name, step in steps.items():
            if name in run["done"]:
                print(f"{name}: finished before, so skipped")
                continue
            print(f"{name}: working")
            note = {"now": f"Finished {name.replace('_', ' ')}.", "facts": ["The card is blocked."]}
            self.post("/checkpoints", step=name, result=step(), note=note)
        self.post("/complete", result="Dispute settled")
        print("completed the run")

    def issue_credit(self) -> object:
        name, summary = "provisional_credit", "Credit EUR 184.20 to the customer"
        cleared = self.post("/effects/begin", name=name, summary=summary, args=CREDIT)
        if not cleared["proceed"]:
            return cleared["result"]
        # This bank does not drop repeats. Only Runhold stands between it and a second credit.
        with self.ledger.open("a") as ledger:
            ledger.write(f"credit EUR 184.20 to 4417-0092, key {cleared['idempotency_key']}\n")
        receipt = {"reference": "CR-20931"}
        self.post("/effects/finish", name=name, outcome="done", result=receipt)
        return receipt

    def score_fraud(self) -> object:
        for _ in range(4):
            time.sleep(0.5)
            self.post("/heartbeat")
        return {"score": 0.93}


if __name__ == "__main__":
    DisputeAgent(Path(sys.argv[1])).work()
