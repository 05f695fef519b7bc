"""The embedded broker: a folder with one file for each different task that is waiting.

A task only tells a worker to look at the database, so a repeat replaces the one that is waiting.
The folder stays small however long the worker is away, and nothing here reads the clock.
"""

import hashlib
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._listed: list[Path] = []

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        folder = Path(self.data_folder_out)
        task_and_arguments = dumps([payload["headers"].get("task"), payload["body"]])
        name = hashlib.sha256(task_and_arguments.encode()).hexdigest()
        # Written aside and then renamed, so that the worker never reads half a file.
        draft = folder / f"{uuid.uuid4().hex}.draft"
        try:
            draft.write_text(dumps(payload))
            draft.replace(folder / f"{name}.task")
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str) -> Any:  # type: ignore[override]
        # A listing is used up before the next is made, so every waiting task gets its turn.
        if not self._listed:
            self._listed = self._list_tasks()
        while self._listed:
            file = self._listed.pop()
            try:
                content = file.read_bytes()
                file.unlink()
                return loads(content)
            except (FileNotFoundError, ValueError):
                # Another worker took it, or a power cut left it empty.
                continue
        raise Empty

    def _list_tasks(self) -> list[Path]:
        tasks = []
        for file in Path(self.data_folder_in).iterdir():
            if file.suffix == ".task":
                tasks.append(file)
            elif file.suffix == ".msg":
                # Release 0.1.0 kept every repeat. The next sweep makes up for them all.
                file.unlink(missing_ok=True)
        return tasks

    def get_table(self, exchange: str) -> list[Any]:
        """Tasks go straight to the one queue, so no routing table is kept on disk."""
        return []

    def _queue_bind(self, *args: Any) -> None:
        pass


class Transport(filesystem.Transport):
    Channel = Channel
