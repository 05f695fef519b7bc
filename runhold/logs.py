import logging
import time

from notifications.rendering.masking import mask


class Formatter(logging.Formatter):
    """UTC times, and no credentials: a traceback or a hook's path could hold one."""

    converter = staticmethod(time.gmtime)

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s", "%Y-%m-%dT%H:%M:%SZ")

    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))
