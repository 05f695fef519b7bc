import argparse

from benchmarks.speed import long_runs, measures

MEASURES = {
    measure.__name__: measure
    for measure in [
        measures.checkpoints,
        measures.alerts,
        measures.size,
        measures.review,
        measures.outage,
        measures.idle,
        long_runs.conversation,
        long_runs.background,
        long_runs.hook,
        long_runs.claim,
        long_runs.claude_code,
    ]
}
STACKS = ["sqlite", "postgres"]

parser = argparse.ArgumentParser("make bench", description="Measure Runhold's speed.")
parser.add_argument("--stack", choices=STACKS, action="append", help="default: both")
parser.add_argument("--only", choices=MEASURES, action="append", help="default: all")
options = parser.parse_args()

for stack in options.stack or STACKS:
    for name in options.only or MEASURES:
        for what, figure, reached in MEASURES[name](stack):
            print(f"{stack:9}{what:34}{'ok  ' if reached else 'MISS'}  {figure}", flush=True)
