"""P1 and P3 to P5, under workers that freeze, die, wake late and repeat their requests.

The machine keeps its own record of what was seen and approved, apart from Runhold's.
"""

import itertools
from collections import Counter
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.doors import Worker, ok, sweep_as_usual

IDLE, LIFETIME = 100, 1000
effects = st.sampled_from(["credit", "mail"])
verdicts = st.sampled_from(["happened", "did_not_happen", "did_not_happen"])
# Counted back from the newest, so that the holder acts often and the frozen wake now and then.
recent = st.sampled_from([0, 0, 0, 1, 2])


def when(*statuses):
    return precondition(lambda machine: machine.view["status"] in statuses)


def pick(items, back):
    return items[-1 - back % len(items)]


def test_the_promises_hold_whatever_happens(configure, api, approver, administrator, clock):
    configure(idle_timeout=IDLE, approval_ttl=LIFETIME, gated_effects="refund")
    keys, reached = itertools.count(), Counter()

    class Machine(RuleBasedStateMachine):
        @initialize(choice=st.sampled_from(["250", "deny", None]))
        def start(self, choice):
            self.savepoint = transaction.savepoint()
            self.workers = [api.start()]
            self.run, self.view = self.workers[0], self.workers[0].view()
            self.requests, self.forms = [], []
            self.approval = self.allowed = None
            self.done = set()
            # Effects that a worker was cleared to do and that nobody has settled: (worker, key).
            self.open = {}
            if choice:
                self.propose_a_refund(), self.the_register_agrees()
                self.open_the_review("happened", "submit", choice), self.the_register_agrees()
                self.claim(), self.the_register_agrees()
                self.try_every_refund()

        def teardown(self):
            if hasattr(self, "savepoint"):
                transaction.savepoint_rollback(self.savepoint)

        def picture(self):
            run = self.run.view()
            return run["attempt"], run["saved_at"], run["effects"]

        # Workers

        def send(self, worker, route, body):
            self.requests.append((worker, route, body, str(next(keys))))
            self.deliver(*self.requests[-1], repeat=False)

        def deliver(self, worker, route, body, key, repeat):
            holds = worker is self.workers[-1] and self.view["status"] == "running"
            response = worker.post(route, body, key=key)
            assert response.status_code in (200, 201, 409), response.content
            replayed = "Idempotent-Replayed" in response
            name = body.get("name")
            if route == "effects/begin" and response.json().get("proceed"):
                if name == "refund":
                    assert body["args"] == self.allowed, "P3: nothing denied or unedited begins"
                    reached["refund cleared"] += 1
                assert holds, "P5: only the holder begins"
                assert name not in self.done, "P4: done is never cleared again"
                assert self.open.setdefault(name, (worker, key)) == (worker, key), "P4: unsettled"
                reached["cleared"] += 1
            if (route != "effects/finish" and not holds) or replayed:
                assert self.run.view() == self.view, "P5: an old lease or a repeat changes nothing"
                reached["repeated" if repeat else "turned away"] += 1
            elif route == "effects/finish" and body["outcome"] == "done":
                assert response.status_code == 200, "P5: any lease can report what it did"
                self.done.add(name)
                self.open.pop(name, None)
                reached["late report"] += not holds
            elif route == "effects/finish" and self.open.get(name, [None])[0] is worker:
                assert response.status_code == 200, "a failure answers its own begin"
                del self.open[name]

        @rule(back=recent, name=effects)
        def begin(self, back, name):
            self.send(pick(self.workers, back), "effects/begin", {"name": name})

        @when("running")
        @rule()
        def propose_a_refund(self):
            proposal = {"name": "refund", "args": {"amount": 500}, "editable": ["amount"]}
            self.send(
                self.workers[-1], "stop", {"reason": "needs_approval", "proposed": [proposal]}
            )

        @when("running")
        @rule()
        def try_every_refund(self):
            for amount in (500, 250):
                body = {"name": "refund", "args": {"amount": amount}}
                if "refund" not in self.done:
                    self.send(self.workers[-1], "effects/begin", body)
                    self.view = self.run.view()
            if "refund" in self.open:
                self.finish(0, "refund", "failed")

        @rule(back=recent, name=effects, outcome=st.sampled_from(["failed", "failed", "done"]))
        def finish(self, back, name, outcome):
            self.send(
                pick(self.workers, back), "effects/finish", {"name": name, "outcome": outcome}
            )

        @rule(back=recent, route=st.sampled_from(["checkpoints", "heartbeat", "stop"]))
        def write(self, back, route):
            body = {"reason": "error"} if route == "stop" else {}
            self.send(pick(self.workers, back), route, body)

        @precondition(lambda self: self.requests)
        @rule(back=st.integers(0, 5))
        def repeat_a_request(self, back):
            self.deliver(*pick(self.requests, back), repeat=True)

        @when("stopped", "approved")
        @rule()
        def claim(self):
            before, response = self.picture(), self.run.claim()
            if response.status_code == 200:
                assert self.approval, "P1: no resume without an approval"
                assert self.approval["picture"] == before, "P3: what was approved"
                assert timezone.now() < self.approval["until"], "P3: it expires"
                assert not self.open, "P4: every doubt was settled by a person"
                self.allowed = self.approval.get("allows", self.allowed)
                self.approval = None
                self.workers.append(Worker(api, ok(response)))
                reached["resumed"] += 1

        # Time

        @when("running", "approved")
        @rule(seconds=st.sampled_from([IDLE + 1, IDLE + 1, LIFETIME + 1]), swept=st.booleans())
        def everyone_freezes(self, seconds, swept):
            clock(seconds)
            if swept:
                sweep_as_usual()
                assert self.run.view()["status"] != "running"

        # People

        @when("stopped")
        @rule(
            verdict=verdicts,
            then=st.sampled_from(["submit", "submit", "a worker wakes", "wait"]),
            choice=st.sampled_from(["500", "250", "deny"]),
        )
        def open_the_review(self, verdict, then, choice):
            doubts = {e["name"]: verdict for e in self.view["effects"] if e["status"] == "in_doubt"}
            form, chosen = approver.form(self.run, doubts), {}
            if any(name.startswith("proposal-") for name in form):
                if choice == "deny":
                    form[self.run.field("proposal", "refund")] = "deny"
                    chosen["allows"] = None
                else:
                    form[self.run.field("edit", "refund", "amount")] = choice
                    chosen["allows"] = {"amount": int(choice)}
            self.forms.append((form, doubts, self.picture(), chosen))
            if then == "a worker wakes":
                self.finish(0, "mail", "done")
            if then != "wait":
                self.submit_a_form(0)

        @precondition(lambda self: self.forms)
        @rule(back=recent)
        def submit_a_form(self, back):
            form, doubts, seen, chosen = pick(self.forms, back)
            before = self.picture()
            if approver.submit(self.run, form).status_code != 302:
                reached["stale form"] += 1
                return
            assert seen == before, "P3: an approval covers what the person saw"
            for name, verdict in doubts.items():
                del self.open[name]
                self.done |= {name} if verdict == "happened" else set()
            until = timezone.now() + timedelta(seconds=LIFETIME)
            self.approval = {"picture": self.picture(), "until": until, **chosen}

        @when("stopped")
        @rule()
        def a_superuser_tries(self):
            assert administrator.attempt(self.run).status_code == 403, "P1"

        @invariant()
        def the_register_agrees(self):
            self.view = run = self.run.view()
            status = {effect["name"]: effect["status"] for effect in run["effects"]}
            assert run["attempt"] == len(self.workers), "P5: one holder"
            assert run["status"] != "approved" or self.approval, "P1"
            assert {name for name in status if status[name] == "done"} == self.done, "P4"
            unknown = "begun" if run["status"] == "running" else "in_doubt"
            assert {name for name in status if status[name] == unknown} == set(self.open), "P4"

    quick = settings(max_examples=14, stateful_step_count=40, suppress_health_check=HealthCheck)
    run_state_machine_as_test(Machine, settings=quick)
    expected = {"cleared", "repeated", "turned away", "late report", "resumed", "stale form"}
    assert set(+reached) == expected | {"refund cleared"}
