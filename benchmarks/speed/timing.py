"""What the measures share."""

import json
import time
from collections.abc import Callable
from typing import Any

import requests

from benchmarks.speed.load import Target
from tests.support.site import Site

# A line of the report: what, the figure, and whether it reaches its aim.
Line = tuple[str, str, bool]

STATE = {"rows": [{"id": n, "text": "x" * 80} for n in range(20)]}
CHECKPOINT = {"step": "work", "state": STATE}
BODY = json.dumps(CHECKPOINT).encode()


def new_run(site: Site) -> dict[str, Any]:
    run: dict[str, Any] = site.api("POST", "/runs", {"goal": "Saves checkpoints"}).json()
    return run


def checkpoints_of(site: Site, run: dict[str, Any], batch: int = 0) -> Target:
    headers = {"Authorization": f"Bearer {site.token}", "Runhold-Lease": run["lease"]}
    path = f"/api/v1/runs/{run['id']}/checkpoints"
    if batch:
        return Target(
            f"{path}/batch", headers, json.dumps({"items": [CHECKPOINT] * batch}).encode()
        )
    return Target(path, headers, BODY)


def timed(call: Callable[[], Any]) -> float:
    began = time.perf_counter()
    result = call()
    took = time.perf_counter() - began
    if isinstance(result, requests.Response):
        result.raise_for_status()
    return took


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms"
