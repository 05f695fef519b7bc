"""What a costly request takes beside an ordinary one of its size, with 1 GiB of memory."""

import argparse
import os
import tempfile
from functools import partial

import django

from benchmarks.bodies.cases import CASES

parser = argparse.ArgumentParser("python -m benchmarks.bodies", description=__doc__)
parser.add_argument("--only", default="", help="the cases whose names hold this text")
options = parser.parse_args()

with tempfile.TemporaryDirectory(prefix="runhold-bench-") as folder:
    # A scratch SQLite database, whatever the shell's settings name.
    os.environ.pop("DATABASE_URL", None)
    os.environ.update(
        DJANGO_SETTINGS_MODULE="runhold.settings",
        RUNHOLD_DATA_DIR=folder,
        RUNHOLD_BASE_URL="http://testserver",
    )
    django.setup()
    from benchmarks.bodies.measure import Bench

    bench = Bench()
    print(f"{'':40}{'size':>9}   {'costly':26}ordinary")
    for case in CASES:
        if options.only not in case.name:
            continue
        costly = bench.measure(case.route, case.costly, case.content_type)
        plain_type = case.content_type.partition(";")[0]
        ordinary = bench.measure(case.route, partial(case.ordinary, costly.size), plain_type)
        print(f"{case.name:40}{costly.size // 1000:6,} KB   {costly!s:26}{ordinary}", flush=True)
