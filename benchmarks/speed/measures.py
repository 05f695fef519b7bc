"""Measures of the server under load, and as it fills."""

import random
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from statistics import median

import psutil
import requests

from benchmarks.speed.load import Load, Target, drive
from benchmarks.speed.stack import inside, installation, web_with_floor
from benchmarks.speed.timing import BODY, STATE, Line, checkpoints_of, ms, new_run, timed
from runhold_client import Runhold
from runhold_client.connection import REQUEST_ID, Connection
from tests.support.receivers import HttpReceiver
from tests.support.services import Redis, eventually
from tests.support.site import Approver, Site

FLOOR = Target("/api/floor", {}, BODY)
CONNECTIONS, ROUNDS, SECONDS = 16, 9, 2
BATCH = 20


def checkpoints(stack: str) -> Iterator[Line]:
    with installation(stack) as site, web_with_floor(site) as port:
        site.serve()
        ours = [checkpoints_of(site, new_run(site)) for _ in range(CONNECTIONS)]
        for warm_up in (ours, [FLOOR] * CONNECTIONS):
            drive(port, warm_up, 1)
        rounds = [
            (drive(port, [FLOOR] * CONNECTIONS, SECONDS), drive(port, ours, SECONDS))
            for _ in range(ROUNDS)
        ]
        floor, rate = (median(load.rate for load in side) for side in zip(*rounds, strict=True))
        share = median(load.rate / floor.rate for floor, load in rounds)
        figure = f"{rate:.0f}/s; floor {floor:.0f}/s; share {share:.2f}"
        yield "2 KB checkpoints", figure, share >= 0.5
        whole = Load(latencies=[each for _, load in rounds for each in load.latencies])
        errors, spread = (
            sum(load.errors for pair in rounds for load in pair),
            whole.p99 / whole.median,
        )
        figure = f"median {ms(whole.median)}; p99 {spread:.1f} times that; {errors} errors"
        yield "Their latency", figure, spread < 5 and not errors
        yield _batches(site, port)
        yield _one_client(site, port)
        yield _long_run(site, port)


def _batches(site: Site, port: int) -> Line:
    ours = [checkpoints_of(site, new_run(site), BATCH) for _ in range(CONNECTIONS)]
    rounds = [
        (drive(port, [FLOOR] * CONNECTIONS, SECONDS), drive(port, ours, SECONDS)) for _ in range(5)
    ]
    rate = median(BATCH * load.rate for _, load in rounds)
    ratio = median(BATCH * load.rate / floor.rate for floor, load in rounds)
    reached = ratio >= 1.5 and not any(load.errors for _, load in rounds)
    return f"In batches of {BATCH}", f"{rate:.0f}/s; {ratio:.1f} times the floor", reached


def _one_client(site: Site, port: int) -> Line:
    url, steps, floors = f"http://127.0.0.1:{port}", [], []
    # The floor goes through the client's own HTTP code, so that only Runhold's work differs.
    plain = Connection(url, site.token)
    floor = partial(plain._send, _floor_request(url), 30)
    with Runhold(url, site.token).run(goal="Step") as run:
        for n in range(500):
            steps.append(timed(partial(run.step, f"step-{n}", lambda: STATE)))
            floors.append(timed(floor))
    ratio = median(steps) / median(floors)
    return (
        "One client's run.step",
        f"{ms(median(steps))}; {ratio:.1f} floor requests",
        ratio <= 2.5,
    )


def _floor_request(url: str) -> requests.PreparedRequest:
    return requests.Request("POST", url + FLOOR.path, {REQUEST_ID: "floor"}, data=BODY).prepare()


def _long_run(site: Site, port: int) -> Line:
    long = checkpoints_of(site, new_run(site))
    drive(port, [long], seconds=300, most=9_950)
    early, late = [], []
    for _ in range(10):
        early += drive(port, [checkpoints_of(site, new_run(site))], most=15).latencies[5:]
        late += drive(port, [long], most=15).latencies[5:]
    ratio = median(late) / median(early)
    return "The 10,000th checkpoint", f"{ratio:.2f} times the 10th", ratio <= 1.5


def alerts(stack: str) -> Iterator[Line]:
    with installation(stack) as site, closing(HttpReceiver()) as receiver:
        site.add_channel("webhook", receiver.url)
        site.serve()
        pauses = random.Random(1)

        def arrival(count: int) -> float:
            eventually(lambda: len(receiver.received) >= count, seconds=600)
            last = max(request.at for request in receiver.received)
            receiver.received.clear()
            return float(last)

        delays = []
        for _ in range(21):
            run = site.api("POST", "/runs", {"goal": "Stops"}).json()
            time.sleep(pauses.random() / 2)
            began = time.time()
            site.api("POST", f"/runs/{run['id']}/stop", {"reason": "error"}, run["lease"])
            delays.append(arrival(1) - began)
        yield "Reported stop to webhook", f"median {median(delays):.2f} s", median(delays) <= 0.2

        delays = []
        for _ in range(10):
            time.sleep(pauses.random())
            deadline = time.time() + 1
            site.api("POST", "/runs", {"goal": "Dies", "idle_timeout": 1})
            delays.append(arrival(1) - deadline)
        yield "Missed deadline to webhook", f"worst {max(delays):.2f} s", max(delays) <= 2

        took = {}
        for count in (1000, 10_000):
            deadline = inside(site, "fall_silent", count)
            took[count] = arrival(count) - deadline
        yield "1,000 silent at once", f"last webhook at {took[1000]:.1f} s", took[1000] <= 2
        ratio = took[10_000] / took[1000]
        yield "10,000 silent at once", f"{took[10_000]:.1f} s; {ratio:.1f} times that", ratio <= 12


def size(stack: str) -> Iterator[Line]:
    with installation(stack) as site, closing(HttpReceiver()) as receiver:
        site.add_channel("webhook", receiver.url)
        costs = []
        for total in (10_000, 1_000_000):
            inside(site, "fill_to", total)
            site.serve()
            costs.append(_costs(site))
            searches = _searches(site)
            site.close()
        for name, small in costs[0].items():
            ratio = costs[1][name] / small
            figure = f"{ms(costs[1][name])}; {ratio:.1f} times its cost at 10,000"
            yield f"{name} at 1,000,000 runs", figure, ratio <= 2
        for name, took in searches.items():
            yield f"Search, {name}", ms(took), took <= 0.2


def _searches(site: Site) -> dict[str, float]:
    page = partial(Approver(site.url, "dana").http.get, f"{site.url}/admin/checkpoints/run/")
    queries = {"one run": "old-7777", "no run": "nowhere", "every run": "dispute"}
    if "old-7777" not in page(params={"q": "REF-0007777"}).text:
        raise RuntimeError("The search did not find its run.")
    queries |= {"a reference": "REF-0007777", "two words": "dispute REF-0007777"}
    return {
        name: median(timed(partial(page, params={"q": words})) for _ in range(7))
        for name, words in queries.items()
    }


def _costs(site: Site) -> dict[str, float]:
    dana, runs = Approver(site.url, "dana"), [site.stopped_run() for _ in range(21)]
    costs = {"Sweep": inside(site, "time_sweeps", 101)}
    for name, path in [("Queue page", "/admin/"), ("Register page", "/admin/checkpoints/run/")]:
        costs[name] = median(timed(partial(dana.http.get, site.url + path)) for _ in range(21))
    for run in runs:
        dana.decide(run["review_url"])
    costs["Claim"] = median(
        timed(partial(site.api, "POST", f"/runs/{r['id']}/claim")) for r in runs
    )
    return costs


def review(stack: str) -> Iterator[Line]:
    with installation(stack) as site:
        site.serve()
        run = site.api("POST", "/runs", {"goal": "Is long and large"}).json()
        drive(site.port, [checkpoints_of(site, run)], seconds=300, most=9_999)
        rows = [{"id": n, "text": "x" * 80} for n in range(48_000)]
        for route, body in [("checkpoints", {"state": rows}), ("stop", {"reason": "error"})]:
            site.api("POST", f"/runs/{run['id']}/{route}", body, run["lease"]).raise_for_status()
        page = partial(Approver(site.url, "dana").http.get, run["review_url"])
        took, weight = median(timed(page) for _ in range(11)), len(page().content) / 1000
        yield "Review: 10,000 checkpoints, 5 MB", f"{ms(took)}; {weight:.0f} KB", took <= 1


def outage(stack: str) -> Iterator[Line]:
    if stack != "postgres":
        return
    with closing(Redis()) as redis, installation(stack, redis) as site:
        site.serve()
        for name, begin, end in [
            ("frozen", redis.freeze, redis.thaw),
            ("down", redis.close, redis.start),
        ]:
            begin()
            worst = max(timed(site.stopped_run) for _ in range(200))
            end()
            yield f"Start and stop, Redis {name}", f"worst {ms(worst)}", worst <= 0.5


def idle(stack: str) -> Iterator[Line]:
    if stack != "sqlite":
        return
    with installation(stack) as site:
        server = psutil.Process(site.serve().pid)
        Approver(site.url, "dana").decide(site.stopped_run()["review_url"])
        time.sleep(3)
        processes, seconds = [server, *server.children(recursive=True)], 20
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(seconds)
        share = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / seconds
        memory = [process.memory_full_info() for process in processes]
        pss, rss = (sum(getattr(each, kind) for each in memory) / 1e6 for kind in ("pss", "rss"))
        yield "Idle serve: memory", f"{pss:.0f} MB PSS; {rss:.0f} MB summed RSS", rss < 300
        yield "Idle serve: CPU", f"{share:.1%} of a core", share < 0.05
