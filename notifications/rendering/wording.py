"""Turns a message into text, with our template or the channel's own."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings
from jinja2 import FileSystemLoader, StrictUndefined, select_autoescape
from jinja2.sandbox import ImmutableSandboxedEnvironment

from notifications.rendering.masking import mask
from notifications.rendering.messages import Message

SANDBOX = Path(__file__).with_name("sandbox.py")
SANDBOX_SECONDS = 5
# More at once would share the cores until innocent templates ran out of time.
SANDBOXES = 4
_sandboxes = threading.BoundedSemaphore(SANDBOXES)
_BUSY = "Runhold was too busy to run the template."


class WordingError(Exception):
    """A channel's own template failed or ran away."""


@dataclass(frozen=True)
class Worded:
    text: str
    is_custom: bool = False
    # Why the channel's own wording was not used.
    problem: str = ""


def word(message: Message, template: str, custom: str, escape: Callable[[str], str]) -> Worded:
    """Every value is escaped before a template sees it, so no template can forget to."""
    context: dict[str, object] = {name: escape(value) for name, value in message.data.items()}
    context |= {
        "type": message.type,
        "title": escape(message.title),
        "lines": [(label, escape(value)) for label, value in message.lines],
        "review_url": message.link,
    }
    problem = ""
    # Custom wording is written for one run, and a digest or a notice has none.
    if custom.strip() and message.data:
        try:
            return Worded(mask(_render_custom(custom, context)), is_custom=True)
        except WordingError as error:
            problem = str(error)
    return Worded(render(template, context), problem=problem)


def render(template: str, context: dict[str, object]) -> str:
    return _environment().get_template(template).render(context).strip()


@cache
def _environment() -> ImmutableSandboxedEnvironment:
    return ImmutableSandboxedEnvironment(
        loader=FileSystemLoader(settings.BASE_DIR / "templates" / "messages"),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def _render_custom(source: str, context: dict[str, object]) -> str:
    """In a child process: Jinja's sandbox bounds what a template reaches, but not its appetite."""
    if not _sandboxes.acquire(timeout=SANDBOX_SECONDS):
        raise WordingError(_BUSY)
    try:
        child = subprocess.run(
            [sys.executable, "-P", SANDBOX],
            input=json.dumps({"source": source, "context": context}),
            capture_output=True,
            text=True,
            timeout=SANDBOX_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError:
        raise WordingError("The template took too much time or memory.") from None
    except (subprocess.TimeoutExpired, OSError):
        # A template that runs away meets the limit on CPU time long before this one.
        raise WordingError(_BUSY) from None
    finally:
        _sandboxes.release()
    answer = json.loads(child.stdout)
    if "error" in answer:
        raise WordingError(answer["error"])
    return str(answer["text"])
