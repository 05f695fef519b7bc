"""The promises. Each check gives one sentence for each violation."""

from collections import Counter
from typing import Any

from benchmarks.drill.account import RunAccount, Stop
from benchmarks.drill.records import Records


def lost_writes(records: Records, runs: list[RunAccount]) -> list[str]:
    kept = {write for run in runs for write in run.writes}
    return [f"{write} is gone." for write in records.writes if write not in kept]


def paid_twice(records: Records) -> list[str]:
    return [f"{key} was paid {n} times." for key, n in Counter(records.payments).items() if n > 1]


def completed_unpaid(records: Records, runs: list[RunAccount]) -> list[str]:
    completed = {run.key for run in runs if run.status == "completed" and "denied" not in run.key}
    return [f"{key} was never paid." for key in sorted(completed - set(records.payments))]


def unapproved_resumes(records: Records, runs: list[RunAccount]) -> list[str]:
    approved_at = {(given.key, given.attempt + 1): given.at for given in records.approvals[::-1]}
    # A worker can be killed before it tells of its claim, so the server's count is checked too.
    found = [
        f"Nobody approved attempt {attempt} of {run.key}."
        for run in runs
        for attempt in range(2, run.attempt + 1)
        if (run.key, attempt) not in approved_at
    ]
    found += [
        f"Attempt {hold.attempt} of {hold.key} began before its approval."
        for hold in records.holds
        if hold.at < approved_at.get((hold.key, hold.attempt), 0)
    ]
    holders = Counter((hold.key, hold.attempt) for hold in records.holds)
    shared = [held for held, count in holders.items() if count > 1]
    return found + [f"Attempt {attempt} of {key} went to two workers." for key, attempt in shared]


def unannounced_stops(runs: list[RunAccount], webhooks: list[dict[str, Any]]) -> list[str]:
    told = {(hook["data"]["run_id"], int(hook["data"]["attempt"])) for hook in webhooks}
    stops = (stop for run in runs for stop in run.stops)
    return [f"No webhook for {stop}." for stop in stops if (stop.run_id, stop.attempt) not in told]


def live_runs_stopped(records: Records, runs: list[RunAccount]) -> list[str]:
    holders = {(hold.key, hold.attempt): hold.agent for hold in records.holds}

    def was_killed(stop: Stop, since: float) -> bool:
        kills = [kill for kill in records.kills if since < kill.at < stop.at]
        if holder := holders.get((stop.key, stop.attempt)):
            return any(kill.agent == holder for kill in kills)
        # Nobody told of holding it, so its worker must have died while asking for it.
        return any(stop.key in kill.keys for kill in kills)

    found = []
    for run in runs:
        since = 0.0
        for stop in run.stops:
            if stop.reason == "idle_timeout" and not was_killed(stop, since):
                faults = [(name, stop.at - at) for name, at in records.faults if at < stop.at]
                before = ", ".join(f"{name} {ago:.1f} s before" for name, ago in faults[-3:])
                found.append(f"Attempt {stop.attempt} of {stop.key} was alive ({before}).")
            since = stop.at
    return found


def unfinished(keys: list[str], runs: list[RunAccount]) -> list[str]:
    status = {run.key: run.status for run in runs}
    return [f"{k} is {status.get(k, 'missing')}." for k in keys if status.get(k) != "completed"]
