"""The embedded broker: Kombu's folder of messages, with each file appearing whole."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        # Kombu writes in place, and a worker that reads the file while it is empty crashes.
        folder, name = Path(self.data_folder_out), f"{time.time_ns()}_{uuid.uuid4().hex}"
        draft = folder / f"{name}.draft"
        try:
            draft.write_text(dumps(payload))
            draft.rename(folder / f"{name}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def get_table(self, exchange: str) -> list[Any]:
        """Tasks go straight to the one queue, so no routing table is kept on disk."""
        return []

    def _queue_bind(self, *args: Any) -> None:
        pass


class Transport(filesystem.Transport):
    Channel = Channel
