"""The server's account of every run, read back through the API."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from benchmarks.drill.records import Write
from runhold_client.connection import Connection


@dataclass(frozen=True)
class Stop:
    key: str
    run_id: str
    attempt: int
    reason: str
    at: float


@dataclass(frozen=True)
class RunAccount:
    key: str
    status: str
    attempt: int
    writes: set[Write]
    stops: list[Stop]


def read(api: Connection, true_time: Callable[[float], float]) -> list[RunAccount]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda run: _account(api, run, true_time), _items(api, "/runs")))


def _account(
    api: Connection, run: dict[str, Any], true_time: Callable[[float], float]
) -> RunAccount:
    key, path = run["key"], f"/runs/{run['id']}"
    writes = {
        Write(key, checkpoint["attempt"], "checkpoint.saved", checkpoint["result"])
        for checkpoint in _items(api, f"{path}/checkpoints")
    }
    receipts = {effect["name"]: effect["result"] for effect in run["effects"]}
    stops = []
    for event in _items(api, f"{path}/events"):
        type, data = event["type"], event["data"]
        if type in ("effect.done", "effect.confirmed"):
            receipt = data.get("result") or receipts[data["name"]]
            writes.add(Write(key, data["reported_by"], "effect.done", receipt))
        else:
            writes.add(Write(key, data["attempt"], type))
        if type == "run.stopped":
            at = true_time(datetime.fromisoformat(event["at"]).timestamp())
            stops.append(Stop(key, run["id"], data["attempt"], data["facts"]["reason"], at))
    return RunAccount(key, run["status"], run["attempt"], writes, stops)


def _items(api: Connection, path: str) -> Iterator[dict[str, Any]]:
    cursor = ""
    while cursor is not None:
        page = api.get(path, limit=200, cursor=cursor)
        yield from page["items"]
        cursor = page["next_cursor"]
