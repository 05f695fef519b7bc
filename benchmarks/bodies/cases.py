"""Requests that are built to be costly, and an ordinary one of any size to set beside each."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlencode

SAMPLES = Path(__file__).parents[2] / "tests" / "notes" / "samples"
SENTENCE = "Refund 59.00 to the card that ends in 4242, and tell the customer"
# Just under the limit of a request's body.
FULL = 5_000_000


@dataclass(frozen=True)
class Case:
    name: str
    # `hook`, or a route of the API, where {run} stands for a run's id.
    route: str
    costly: Callable[[], bytes]
    ordinary: Callable[[int], bytes]
    content_type: str = "application/json"


def _json(**fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode()


def _numbered(count: int, value: object = 1) -> dict[str, object]:
    return {f"f{number}": value for number in range(count)}


def _sentences(size: int) -> list[str]:
    return [SENTENCE] * (size // (len(SENTENCE) + 3))


def _rows(size: int) -> list[object]:
    return [{"id": number, "sku": "A-1042", "price": 59.5} for number in range(size // 41)]


def _marks(count: int) -> str:
    """Accents in the wrong order, which Unicode normalisation sorts in quadratic time."""
    return "a" + "\u0301" * (count // 2) + "\u0316" * (count // 2)


def _multipart(parts: Iterable[tuple[str, str]]) -> bytes:
    """Each part is what follows `name=` in its header, and its value."""
    text = "".join(
        f"--b0undary\r\nContent-Disposition: form-data; name={name}\r\n\r\n{value}\r\n"
        for name, value in [("key", "k"), *parts]
    )
    return f"{text}--b0undary--\r\n".encode()


def _hook_json(size: int) -> bytes:
    return _json(key="k", rows=_rows(size))


def _hook_form(size: int) -> bytes:
    return urlencode({"key": "k", "text": " ".join(_sentences(size))}).encode()


def _hook_multipart(size: int) -> bytes:
    count = min(size // 1000 + 1, 900)
    return _multipart((f"f{number}", "x" * (size // count)) for number in range(count))


def _state(size: int) -> bytes:
    return _json(state=_rows(size))


def _note(size: int) -> bytes:
    return _json(note={"next": _sentences(size)})


def _start(size: int) -> bytes:
    return _json(goal="Settle", state=_rows(size))


def _stop(size: int) -> bytes:
    return _json(reason="error", proposed=[{"name": "refund", "args": _rows(size)}])


def _markdown(size: int) -> bytes:
    note = (SAMPLES / "checkpoint-milestone.md").read_bytes()
    return bytes(islice(cycle(note), size))


SAVE = "runs/{run}/checkpoints"
CASES = [
    Case(
        "hook: a long name over 6,000 fields",
        "hook",
        lambda: _json(key="k", **{"n" * 200_000: _numbered(6000)}),
        _hook_json,
    ),
    Case(
        "hook: a deep name over 9,000 fields",
        "hook",
        lambda: _json(key="k", **{"__".join(["n" * 19] * 90): _numbered(9000)}),
        _hook_json,
    ),
    Case("hook: 400,000 fields", "hook", lambda: _json(key="k", **_numbered(400_000)), _hook_json),
    Case("hook: 9,999 fields", "hook", lambda: _json(key="k", **_numbered(9998)), _hook_json),
    Case("hook: a key of accents", "hook", lambda: _json(key=_marks(100_000)), _hook_json),
    Case(
        "hook: an event of accents",
        "hook",
        lambda: _json(key="k", event=_marks(100_000)),
        _hook_json,
    ),
    Case(
        "hook: 490 names of accents",
        "hook",
        lambda: _json(key="k", **{f"{number}{_marks(1990)}": 1 for number in range(490)}),
        _hook_json,
    ),
    Case("hook: empty lists", "hook", lambda: _json(key="k", rows=[[]] * (FULL // 3)), _hook_json),
    Case(
        "hook: integers in `next`", "hook", lambda: _json(key="k", next=[1] * 500_000), _hook_json
    ),
    Case("form: bare % signs", "hook", lambda: b"key=k&text=" + b"%" * FULL, _hook_form),
    Case("form: all escapes", "hook", lambda: b"key=k&a=" + b"%D0%AF" * (FULL // 6), _hook_form),
    Case(
        "multipart: a header of ;",
        "hook",
        lambda: _multipart([('"' + ";" * 200_000, "x")]),
        _hook_multipart,
    ),
    Case(
        "multipart: 900 headers of ;",
        "hook",
        lambda: _multipart((f"f{number}" + ";" * 900, "x") for number in range(900)),
        _hook_multipart,
    ),
    Case(
        "Content-Type of ;",
        "hook",
        lambda: _json(key="k"),
        _hook_json,
        'application/json; a="' + ";" * 8000,
    ),
    Case(
        "charset=idna",
        "hook",
        lambda: b"key=k&a=." + b"xn--bcher-kva." * 70_000 + b"\xff",
        _hook_form,
        "text/plain; charset=idna",
    ),
    Case("integers in note.next", SAVE, lambda: _json(note={"next": [1] * 200_000}), _note),
    Case("integers in note.other", SAVE, lambda: _json(note={"other": _numbered(200_000)}), _note),
    Case(
        "integers in a step's effects",
        "runs",
        lambda: _json(goal="g", plan=[{"id": "a", "effects": [1] * 200_000}]),
        _start,
    ),
    Case("integers in approvers", "runs", lambda: _json(goal="g", approvers=[1] * 200_000), _start),
    Case(
        "empty proposals",
        "runs/{run}/stop",
        lambda: _json(reason="error", proposed=[{}] * 10_000),
        _stop,
    ),
    Case(
        "numbers that keep their spelling",
        SAVE,
        lambda: b'{"state":[' + b"1.10," * (FULL // 5) + b"1]}",
        _state,
    ),
    Case("Markdown: one-letter items", SAVE, lambda: b"- a\n" * 25_000, _markdown, "text/markdown"),
]
