"""A LangGraph checkpoint saver that keeps the graph's state in its run, opaque to the server.

Each save is one step, whose result holds only what is new. A claim gives those steps back, without
any that an approver went back past.
"""

import asyncio
import base64
import builtins
import secrets
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_metadata,
)

from runhold_client.run import RunBase
from runhold_client.values import Json

STEP = "Graph save "
# A thread, a namespace, and a checkpoint's id or a channel's name.
Place = tuple[str, str, str]


@dataclass(frozen=True)
class _List:
    """A list, as the start of an earlier one and what follows. So a conversation is saved once."""

    earlier: "_List | None"
    kept: int
    added: list[Json]

    def items(self) -> list[Json]:
        chain: list[_List] = [self]
        while chain[-1].earlier:
            chain.append(chain[-1].earlier)
        items: list[Json] = []
        for link in reversed(chain):
            items[link.kept :] = link.added
        return items


class RunholdSaver(BaseCheckpointSaver[str]):
    """History is append-only. So `delete_thread` hides a thread and erases nothing, and `prune`,
    `delete_for_runs` and `copy_thread` are not offered. `runhold prune` removes whole runs.
    """

    def __init__(self, run: RunBase, save: Callable[[str, Json], object] | None = None) -> None:
        super().__init__()
        self._attempt, self._save_step = run._attempt, save or self._save_plainly
        self._lock = threading.RLock()
        self._checkpoints: dict[Place, Json] = {}
        self._writes: dict[Place, dict[tuple[str, int], Json]] = {}
        self._values: dict[Place, dict[str, Json]] = {}
        self._latest_lists: dict[Place, _List] = {}
        steps = [step for step in self._attempt.results if step.startswith(STEP)]
        self._saves = len(steps)
        for step in sorted(steps, key=lambda step: int(step.removeprefix(STEP).partition(":")[0])):
            self._take_in(self._attempt.results[step])

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace, parent = _place(config)
        values = checkpoint["channel_values"]
        with self._lock:
            record = {
                "place": [thread, namespace, checkpoint["id"]],
                "parent": parent,
                "checkpoint": self._dump({**checkpoint, "channel_values": {}}),
                "metadata": self._dump(get_checkpoint_metadata(config, metadata)),
                "values": [
                    [
                        channel,
                        str(version),
                        self._dump_value((thread, namespace, channel), values[channel]),
                    ]
                    for channel, version in new_versions.items()
                    if channel in values
                ],
            }
            self._save(f"step {metadata.get('step')}", record)
        return _config((thread, namespace, checkpoint["id"]))

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        dumped = [
            [WRITES_IDX_MAP.get(channel, index), channel, self._dump(value)]
            for index, (channel, value) in enumerate(writes)
        ]
        node = task_path.rpartition(", ")[2] if "pull" in task_path else "a task"
        self._save(
            f"result of {node}", {"place": _place(config), "task": task_id, "writes": dumped}
        )

    def delete_thread(self, thread_id: str) -> None:
        self._save("a thread is hidden", {"hide": str(thread_id)})

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace, id = _place(config)
        with self._lock:
            places = [place for place in self._checkpoints if place[:2] == (thread, namespace)]
            place = (thread, namespace, id) if id else max(places, default=None)
            return self._load(place) if place and place in self._checkpoints else None

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        given = config["configurable"] if config else {}
        wanted = [given.get(name) for name in ("thread_id", "checkpoint_ns", "checkpoint_id")]
        found = 0
        for place in sorted(self._checkpoints, key=lambda place: place[2], reverse=True):
            if any(
                want is not None and str(want) != has
                for want, has in zip(wanted, place, strict=True)
            ):
                continue
            if before and place[2] >= before["configurable"]["checkpoint_id"]:
                continue
            metadata = self._undump(self._checkpoints[place]["metadata"])
            if all(metadata.get(name) == value for name, value in (filter or {}).items()):
                if found == limit:
                    return
                found += 1
                yield self._load(place)

    def get_next_version(self, current: str | None, channel: None) -> str:
        # Random at the end, because two branches from one checkpoint must not share a version.
        number = int(str(current or 0).partition(".")[0]) + 1
        return f"{number:010}.{secrets.token_hex(4)}"

    async def aput(self, *arguments: Any, **options: Any) -> RunnableConfig:
        return await asyncio.to_thread(self.put, *arguments, **options)

    async def aput_writes(self, *arguments: Any, **options: Any) -> None:
        await asyncio.to_thread(self.put_writes, *arguments, **options)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(
        self, config: RunnableConfig | None, **options: Any
    ) -> AsyncIterator[CheckpointTuple]:
        for found in self.list(config, **options):
            yield found

    def _save(self, what: str, record: dict[str, Json]) -> None:
        with self._lock:
            self._save_step(f"{STEP}{self._saves + 1}: {what[:100]}", record)
            self._saves += 1
            self._take_in(record)

    def _save_plainly(self, step: str, record: Json) -> None:
        self._attempt.results.keep(step, self._attempt.finish_step(step, record, None, None))
        self._attempt.saver.flush()

    def _take_in(self, record: dict[str, Json]) -> None:
        if "hide" in record:
            tables: builtins.list[dict[Place, Any]] = [
                self._checkpoints,
                self._writes,
                self._values,
            ]
            for table in (*tables, self._latest_lists):
                for place in [place for place in table if place[0] == record["hide"]]:
                    del table[place]
            return
        thread, namespace, id = record["place"]
        for index, channel, value in record.get("writes", []):
            writes = self._writes.setdefault((thread, namespace, id), {})
            # LangGraph's own special writes have negative numbers, and only they are replaced.
            if index < 0 or (record["task"], index) not in writes:
                writes[record["task"], index] = (channel, value)
        if "checkpoint" in record:
            self._checkpoints[thread, namespace, id] = record
        for channel, version, value in record.get("values", []):
            place = (thread, namespace, channel)
            if isinstance(value, dict):
                earlier = self._latest_lists[place] if value["kept"] else None
                value = self._latest_lists[place] = _List(earlier, value["kept"], value["added"])
            self._values.setdefault(place, {})[version] = value

    def _load(self, place: Place) -> CheckpointTuple:
        thread, namespace, _ = place
        record = self._checkpoints[place]
        checkpoint = self._undump(record["checkpoint"])
        for channel, version in checkpoint["channel_versions"].items():
            value = self._values.get((thread, namespace, channel), {}).get(str(version))
            if isinstance(value, _List):
                checkpoint["channel_values"][channel] = [*map(self._undump, value.items())]
            elif value is not None:
                checkpoint["channel_values"][channel] = self._undump(value)
        writes = self._writes.get(place, {}).items()
        return CheckpointTuple(
            _config(place),
            checkpoint,
            self._undump(record["metadata"]),
            _config((thread, namespace, record["parent"])) if record["parent"] else None,
            [(task, channel, self._undump(value)) for (task, _), (channel, value) in writes],
        )

    def _dump_value(self, place: Place, value: object) -> Json:
        if type(value) is not builtins.list:
            return self._dump(value)
        items = [self._dump(item) for item in value]
        earlier = self._latest_lists[place].items() if place in self._latest_lists else []
        kept = 0
        while kept < min(len(items), len(earlier)) and items[kept] == earlier[kept]:
            kept += 1
        return {"kept": kept, "added": items[kept:]}

    def _dump(self, value: object) -> str:
        kind, data = self.serde.dumps_typed(value)
        return f"{kind}:{base64.b64encode(data).decode()}"

    def _undump(self, dumped: str) -> Any:
        kind, _, data = dumped.rpartition(":")
        return self.serde.loads_typed((kind, base64.b64decode(data)))


def _place(config: RunnableConfig) -> Place:
    given = config["configurable"]
    return str(given["thread_id"]), given.get("checkpoint_ns", ""), given.get("checkpoint_id") or ""


def _config(place: Place) -> RunnableConfig:
    thread, namespace, id = place
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": id}}
