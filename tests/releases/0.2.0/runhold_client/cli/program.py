"""Runs one command, and turns its outcome into output and an exit code."""

import sys
from collections.abc import Sequence
from itertools import takewhile

from runhold_client.cli import arguments, exits, output
from runhold_client.errors import RunholdError


def main(argv: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if argv is None else argv)
    # What follows the first -- is another program's, and may have a --json of its own.
    ours = list(takewhile(lambda word: word != "--", given))
    out = output.Output(as_json="--json" in ours)
    try:
        options = arguments.parse(ours, given[len(ours) + 1 :])
        return int(options.act(options, out) or exits.OK)
    except RunholdError as error:
        return out.fail(error)
    except OSError as error:
        return out.fail(RunholdError(str(error), "file"))
    except KeyboardInterrupt:
        return exits.INTERRUPTED
