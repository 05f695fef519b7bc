"""Prints the seconds that one DBOS step takes. Its result is the JSON on standard input."""

import json
import sys
import time

from dbos import DBOS

database, count, result = sys.argv[1], int(sys.argv[2]), json.load(sys.stdin)
DBOS(config={"name": "bench", "system_database_url": database})


@DBOS.step()
def step() -> object:
    return result


@DBOS.workflow()
def steps(count: int) -> None:
    for _ in range(count):
        step()


DBOS.launch()
steps(50)
began = time.perf_counter()
steps(count)
print((time.perf_counter() - began) / count)
DBOS.destroy()
