import argparse
import secrets
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.drill.drill import drill
from benchmarks.drill.guards import GUARDS

STACKS = ["sqlite", "postgres"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drill")
    parser.add_argument("--stack", choices=[*STACKS, "both"], default="both")
    parser.add_argument("--runs", type=positive, default=1000)
    parser.add_argument("--faults", type=positive, default=100)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--without", choices=GUARDS, help="serve a copy that lacks this guard")
    options = parser.parse_args()
    # The servers must be ended on SIGTERM as on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    status = 0
    for stack in STACKS if options.stack == "both" else [options.stack]:
        lacking = f", without the {options.without} guard" if options.without else ""
        print(f"Drill on {stack}, seed {options.seed}{lacking}", flush=True)
        folder = Path(tempfile.mkdtemp(prefix="runhold-drill-"))
        report = drill(folder, stack, options.runs, options.faults, options.seed, options.without)
        print(report, flush=True)
        if report.passed:
            shutil.rmtree(folder)
        else:
            print(f"The server's log and the drill's records are in {folder}\n")
            status = 1
    return status


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


if __name__ == "__main__":
    sys.exit(main())
