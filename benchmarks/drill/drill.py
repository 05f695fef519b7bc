# mypy: allow-untyped-calls
"""One drill: set the stage, inflict the faults while runs are in flight, then check."""

import json
import os
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from benchmarks.drill import account, agent, checks, faults, guards
from benchmarks.drill.account import RunAccount
from benchmarks.drill.bank import Bank
from benchmarks.drill.canary import Canary
from benchmarks.drill.clocks import STARTUP, Clocks
from benchmarks.drill.desk import Desk
from benchmarks.drill.fleet import Fleet
from benchmarks.drill.records import Records
from benchmarks.drill.report import Report
from runhold_client.connection import Connection
from tests.support.receivers import HttpReceiver
from tests.support.services import Postgres, Redis, eventually
from tests.support.site import Site

# Well over the 30 seconds for which a killed sender keeps its lease.
LONGEST_WAIT = 90
APPROVER = "dana"


def drill(
    folder: Path,
    stack: str,
    run_count: int,
    fault_count: int,
    seed: int,
    without: str | None,
    deck: list[str] | None = None,
) -> Report:
    """`deck` names the faults, in place of those that the seed would deal."""
    began, records = time.monotonic(), Records()
    keys = [agent.key_of(number) for number in range(run_count)]
    with ExitStack() as cleanup:
        keep = cleanup.enter_context
        clocks = keep(closing(Clocks()))
        environment, services = {}, None
        if stack == "postgres":
            postgres = keep(closing(Postgres(durable=True, environment=clocks.environment)))
            services = postgres, keep(closing(Redis()))
            environment = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": services[1].url}
        path = [STARTUP]
        if without:
            path.append(guards.copy_without(without, folder / "source"))
        receiver, bank = keep(closing(HttpReceiver())), keep(closing(Bank(records.payments)))
        site = keep(closing(Site(folder / "site", **environment)))
        site.add_user(APPROVER)
        canary = Canary(site, APPROVER, receiver, records)
        site.add_agent("payments", "--owner", APPROVER, "--gate", agent.GATED)
        site.add_channel("webhook", receiver.url, "--events", "run.stopped")
        # Taken first, so that the agents keep the true time.
        access = site.environment | {"RUNHOLD_URL": site.url, "RUNHOLD_TOKEN": site.token}
        site.environment |= clocks.environment | {"PYTHONPATH": os.pathsep.join(map(str, path))}
        site.serve()

        with (
            closing(Fleet(records, [bank.url, str(seed)], access)) as fleet,
            closing(Desk(site, APPROVER, bank, fleet, records)),
        ):
            saboteur = faults.Saboteur(
                site, services, clocks, canary, fleet, records, random.Random(seed)
            )
            chance = random.Random(seed)
            _play(keys, deck or faults.deal(stack, fault_count, chance), fleet, saboteur, chance)
            _await(lambda: run_count - len(fleet.closed))

        runs = account.read(Connection(site.url, site.token), clocks.true_time)
        if without != "outbox":
            _await(lambda: len(checks.unannounced_stops(runs, receiver.documents("run.stopped"))))
        webhooks = receiver.documents("run.stopped")
        audit = site.run("verify_audit", check=False)

    (folder / "records.json").write_text(json.dumps(asdict(records)))
    violations = {
        "acknowledged writes lost": checks.lost_writes(records, runs),
        "runs paid twice": checks.paid_twice(records),
        "runs completed unpaid": checks.completed_unpaid(records, runs),
        "denied or unedited effects begun": records.forbidden,
        "resumes without an approval": checks.unapproved_resumes(records, runs),
        "stops unannounced": checks.unannounced_stops(runs, webhooks),
        "live runs stopped": checks.live_runs_stopped(records, runs),
        "clock faults that blinded the sweep": records.blinded_by,
        "runs left unfinished": checks.unfinished(keys, runs),
        "unexpected errors in agents": records.surprises,
        "problems in history": (audit.stdout + audit.stderr).splitlines() or ["It crashed."]
        if audit.returncode
        else [],
    }
    return Report(
        _counts(stack, records, runs, len(webhooks)), violations, time.monotonic() - began
    )


def _play(
    keys: list[str], deck: list[str], fleet: Fleet, saboteur: faults.Saboteur, chance: random.Random
) -> None:
    """Each fault gets its share of new runs, so that none falls on an idle server."""
    for turn, fault in enumerate(deck):
        _await(lambda: not fleet.has_room())
        saboteur.await_turn(fault)
        share = keys[turn * len(keys) // len(deck) : (turn + 1) * len(keys) // len(deck)]
        fleet.offer(*share)
        pause = chance.uniform(0.02, 1.2)
        if share and fault.startswith("long outage"):
            # It must find a live run, and on a busy machine the agents may still be starting.
            _await(partial(fleet.has_yet_to_hold, share[0]))
        else:
            time.sleep(pause)
        saboteur.inflict(fault)


def _await(remaining: Callable[[], int]) -> None:
    """Wait for zero, for as long as the number moves. The checks report what is left."""
    with suppress(AssertionError):
        while before := remaining():
            eventually(lambda before=before: remaining() != before, LONGEST_WAIT)


def _counts(stack: str, records: Records, runs: list[RunAccount], webhooks: int) -> dict[str, int]:
    inflicted = Counter(name for name, _ in records.faults)
    stops = [stop for run in runs for stop in run.stops]
    return {
        "runs": len(runs),
        "faults": len(records.faults),
        **{f"  {name}": inflicted[name] for name in faults.kinds(stack)},
        "acknowledged writes": len(records.writes),
        "payments": len(records.payments),
        "stops": len(stops),
        "  for silence": sum(stop.reason == "idle_timeout" for stop in stops),
        "webhooks": webhooks,
        "resumes": sum(run.attempt - 1 for run in runs),
        "claims refused for want of approval": len(records.refused_claims),
        "verdicts that it happened": records.verdicts.count("happened"),
        "verdicts that it did not": records.verdicts.count("did_not_happen"),
        "edits": records.choices.count("edit-"),
        "denials": records.choices.count("proposal-"),
        "repeats caught": records.choices.count("repeat-"),
        "live runs in a long outage": len(records.held_through_outage),
    }
