import os
import time
from typing import Any, NoReturn, TypeVar
from uuid import UUID

from django.db import models
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from checkpoints.common import invisible

Row = TypeVar("Row", bound=models.Model)


def plain_form(field: str) -> Coalesce:
    """A key or a name without its invisible characters, spelt as its index has it."""
    return Coalesce(f"plain_{field}", field)


def find_by(rows: models.QuerySet[Row], field: str, name: str) -> Row | None:
    """The row with this key or name, or else the one whose own looks just the same."""
    alike = rows.filter(Exact(plain_form(field), invisible.plain(name)))
    # Release 0.1.0 stored lookalikes side by side, and each stays reachable as it is spelt.
    exact = rows.filter(**{field: name})
    for candidates in (exact, alike):
        # With no ordering, the database has no reason to prefer another index.
        for row in candidates.order_by()[:1]:
            return row
    return None


def time_ordered_id() -> UUID:
    """A version 7 UUID, so that "newest first" is the order of the primary key."""
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    fraction = nanoseconds * 4096 // 1_000_000
    random = int.from_bytes(os.urandom(8)) >> 2
    return UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | random)


class AppendOnly(models.Model):
    """A row of history. This guards against accidents; the chain shows deliberate changes."""

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError(f"A {self._meta.verbose_name} is never edited.")
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"A {self._meta.verbose_name} is never deleted.")
