import argparse
from pathlib import Path

from benchmarks.notes.report import lines_of
from benchmarks.notes.scoring import passages_of
from checkpoints.common.text import decoded

parser = argparse.ArgumentParser(
    "python -m benchmarks.notes", description="Count the passages that land in the right field."
)
parser.add_argument("notes", type=Path, nargs="+", help="labelled notes")
parser.add_argument("--misses", action="store_true", help="list each passage that did not")
options = parser.parse_args()

passages = []
for path in options.notes:
    try:
        found = list(passages_of(decoded(path.read_bytes())))
    except (OSError, ValueError) as error:
        parser.error(f"{path}: {error}")
    passages += found
    for miss in (passage for passage in found if options.misses and not passage.is_right):
        wanted, got = "|".join(sorted(miss.labels)), "|".join(sorted(miss.found_in))
        print(f"{path}:{miss.line}: {wanted}, read as {got or 'nothing'}: {miss.text[:80]}")
print("\n".join(lines_of(passages)))
