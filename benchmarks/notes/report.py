"""The shares of passages that landed in the right field."""

from collections.abc import Iterator

from benchmarks.notes.scoring import Passage


def lines_of(passages: list[Passage]) -> Iterator[str]:
    groups = {
        "all passages": passages,
        "told by a heading, label or mark": [p for p in passages if p.is_signposted],
        "told by meaning alone": [p for p in passages if not p.is_signposted],
        "with one right field": [p for p in passages if len(p.labels) == 1],
    }
    for name, group in groups.items():
        yield _share(name, sum(passage.is_right for passage in group), len(group))
    misses = [passage for passage in passages if not passage.is_right]
    yield _share("wrongly left in other", sum("other" in p.found_in for p in misses), len(passages))
    yield _share("wrongly done", sum("done" in p.found_in for p in misses), len(passages))


def _share(name: str, count: int, total: int) -> str:
    return f"{name:34}{count:6} of {total:<6}" + (f"{count / total:6.1%}" if total else "")
