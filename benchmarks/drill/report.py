"""The drill's result, and its table."""

from dataclasses import dataclass

EXAMPLES = 3


@dataclass(frozen=True)
class Report:
    # What happened. A check means nothing if its count here is zero.
    counts: dict[str, int]
    violations: dict[str, list[str]]
    seconds: float

    @property
    def broken(self) -> list[str]:
        return [name for name, found in self.violations.items() if found]

    @property
    def missing(self) -> list[str]:
        return [name.strip() for name, count in self.counts.items() if not count]

    @property
    def passed(self) -> bool:
        return not (self.broken or self.missing)

    def __str__(self) -> str:
        lines = [f"  {name:<40}{count:>7,}" for name, count in self.counts.items()]
        lines.append("Violations")
        for name, found in self.violations.items():
            lines.append(f"  {name:<40}{len(found):>7,}")
            lines += [f"      {sentence}" for sentence in found[:EXAMPLES]]
        if self.missing:
            lines.append(f"Too little happened. There were no: {', '.join(self.missing)}.")
        lines.append(f"{'Passed' if self.passed else 'FAILED'} in {self.seconds:.0f} s.\n")
        return "\n".join(lines)
