"""Set-up and timings that need Django, run as a process of their own beside the server."""

import json
import statistics
import sys
import time
from datetime import timedelta
from typing import Any

import django

django.setup()

from django.db import connection, transaction  # noqa: E402
from django.db.models import Model  # noqa: E402
from django.utils import timezone  # noqa: E402

from benchmarks.speed.floor.models import Body  # noqa: E402
from checkpoints import schemas  # noqa: E402
from checkpoints.models import Agent, Event, Payload, Run, SearchEntry  # noqa: E402
from checkpoints.transitions import indexing, ledger, saving, sweep, work  # noqa: E402
from checkpoints.transitions.calls import Call  # noqa: E402


def make_floor() -> None:
    with connection.schema_editor() as editor:
        editor.create_model(Body)


def fall_silent(count: int) -> float:
    """Start runs, and give them all one deadline a moment from now."""
    call = Call(Agent.objects.get())
    for _ in range(count // 100):
        with transaction.atomic():
            for _ in range(100):
                work.start(call, schemas.Start(goal="Falls silent", idle_timeout=86400))
    _await_index()
    # Long enough for the sweep to be over any gap that the writes above have caused.
    time.sleep(2)
    deadline = timezone.now() + timedelta(seconds=3)
    heard = deadline - timedelta(seconds=1)
    Run.objects.filter(goal="Falls silent", status="running").update(
        own_idle_timeout=1, heard_at=heard, progressed_at=heard, deadline=deadline
    )
    return deadline.timestamp()


def fill_to(total: int) -> None:
    """Add completed runs, each with a payload, a stop and words to find. One in 26 is recent."""
    call = Call(Agent.objects.get(), attempt=1)
    model = work.start(call, schemas.Start(goal="Settle a card dispute")).run
    work.complete(call, model.id, schemas.Complete())
    indexing.index_changed_runs()
    first = Run.objects.count()
    postgres = connection.vendor == "postgresql"
    id = "lpad(to_hex(n), 32, '0')::uuid" if postgres else "printf('%%032x', n)"
    long_ago = "'2020-01-01 00:00:00'::timestamptz" if postgres else "'2020-01-01 00:00:00'"
    number = "lpad(n::text, 7, '0')" if postgres else "printf('%%07d', n)"
    words = f"'old-' || n || ' settle a card dispute ref-' || {number}"
    recent = f"CASE WHEN n %% 26 = 0 THEN at ELSE {long_ago} END"
    stop = {"stop_reason": "'error'", "stop_agent_id": str(model.agent_id)}
    copies: list[tuple[type[Model], str, dict[str, str]]] = [
        (Run, "id = %s", {"id": id, "key": "'old-' || n"}),
        (Payload, "run_id = %s", {"run_id": id}),
        (Event, "run_id = %s AND seq = 1", {"run_id": id, "at": recent, **stop}),
        (SearchEntry, "run_id = %s", {"run_id": id, "words": words}),
    ]
    with transaction.atomic(), connection.cursor() as cursor:
        for table, which, changed in copies:
            names = [str(f.column) for f in table._meta.concrete_fields if not f.auto_created]
            values = [changed.get(name, f'"{name}"') for name in names]
            cursor.execute(
                f"WITH RECURSIVE ns(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM ns "
                f"WHERE n + 1 < {total}) INSERT INTO {table._meta.db_table} ({', '.join(names)}) "
                f"SELECT {', '.join(values)} FROM ns, {table._meta.db_table} WHERE {which}",
                [model.id.hex],
            )
    if postgres:
        # As autovacuum would have, over the time that it takes to gather so many.
        connection.cursor().execute("VACUUM ANALYZE")


def add_steps(count: int) -> None:
    """To the newest run."""
    run = Run.objects.latest("id")
    for first in range(0, count, 100):
        steps = [schemas.Save(step=f"earlier-{number}") for number in range(first, first + 100)]
        saving.save_checkpoints(Call(run.agent, attempt=1), run.id, steps)


def add_effects(count: int) -> None:
    """To the newest run."""
    run = Run.objects.latest("id")
    call = Call(run.agent, attempt=1)
    for first in range(0, count, 100):
        with transaction.atomic():
            for name in (f"earlier-{number}" for number in range(first, first + 100)):
                ledger.begin(call, run.id, schemas.Begin(name=name))
                ledger.finish(call, run.id, schemas.Finish(name=name, outcome="done"))


def stored_bytes() -> int:
    """The whole database, with its indexes, once the search index has caught up."""
    _await_index()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_database_size(current_database())")
        else:
            used = "(page_count - freelist_count) * page_size"
            cursor.execute(
                f"SELECT {used} FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
        return int(cursor.fetchone()[0])


def _await_index() -> None:
    while Run.objects.filter(needs_indexing=True).exists():
        time.sleep(0.5)


def time_sweeps(count: int) -> float:
    def once() -> float:
        began = time.perf_counter()
        sweep.sweep()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(count))


if __name__ == "__main__":
    job: Any = globals()[sys.argv[1]]
    print(json.dumps(job(*map(int, sys.argv[2:]))))
