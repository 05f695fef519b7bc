"""The `runhold-client` command, for shells, cron and coding agents."""

import sys
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if argv is None else argv)
    # Imported late: a hook runs on every tool call, and mostly needs little of the program.
    if len(given) == 2 and given[0] == "hook" and not given[1].startswith("-"):
        from runhold_client.cli.claude_code import entry

        return entry.hook(given[1])
    from runhold_client.cli import program

    return program.main(given)
