"""Renders one administrator's template within limits. `wording` runs this as a script."""

import json
import re
import resource
import sys
from contextlib import suppress

from jinja2 import StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

CPU_SECONDS = 1
MEMORY = 256 * 1024 * 1024
LONGEST = 20_000


def answer(source: str, context: dict[str, object]) -> dict[str, str]:
    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    try:
        text = environment.from_string(_keeping_line_breaks(source)).render(context).strip()
    except TemplateSyntaxError as error:
        return {"error": f"Line {error.lineno} of the template: {error.message}"}
    except Exception as error:
        return {"error": f"The template failed: {str(error)[:200] or type(error).__name__}"}
    if not 0 < len(text) <= LONGEST:
        return {"error": f"The template gave {len(text):,} characters. Give 1 to {LONGEST:,}."}
    return {"text": text.encode(errors="replace").decode().replace("\0", "")}


def _keeping_line_breaks(source: str) -> str:
    """A line of tags alone leaves no blank line. A line with text on it keeps its break."""
    lines = source.splitlines()
    for number, line in enumerate(lines):
        ends_in_a_tag = line.endswith("%}") and line[-3:-2] not in "+-"
        if ends_in_a_tag and re.sub(r"{%.*?%}", "", line).strip():
            lines[number] = line[:-2] + "+%}"
    return "\n".join(lines)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    # macOS refuses this limit. The CPU limit still holds there.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    json.dump(answer(**json.load(sys.stdin)), sys.stdout)
