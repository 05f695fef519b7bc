"""Test your own agent's stop, approval and resume, with no server.

    server = FakeServer(gates=["refund*"])
    with pytest.raises(RunHeld):
        my_agent(server.client())
    server.approve("dispute-4711", edits={"refund": {"amount": 250}})
    my_agent(server.client())

It keeps runs, checkpoints, the ledger and questions as Runhold does. It has no clock, policies,
rules or limits, and it takes no Markdown notes.
"""

import json
import threading
import uuid
from collections.abc import Mapping, Sequence
from copy import deepcopy
from fnmatch import fnmatchcase
from typing import Any, NoReturn
from urllib.parse import parse_qs, urlsplit

from runhold_client import AsyncRunhold, Runhold, RunholdError
from runhold_client.connection import Connection, error_for
from runhold_client.ledger import same
from runhold_client.values import Json

__all__ = ["FakeServer"]

Document = dict[str, Any]
_URL = "http://runhold.invalid"


class FakeServer:
    def __init__(self, gates: Sequence[str] = ()) -> None:
        self._gates, self._runs = list(gates), dict[str, _Run]()
        self._lock = threading.RLock()

    def client(self) -> Runhold:
        client = Runhold(_URL, "token")
        client._connection = _Connection(self)
        return client

    def async_client(self) -> AsyncRunhold:
        client = AsyncRunhold(_URL, "token")
        client._connection = _Connection(self)
        return client

    def run(self, key: str) -> Document:
        """The run with this key or id, as `GET /runs/{id}` gives it."""
        return self._find(key).document()

    def go_silent(self, key: str) -> None:
        """Do what the sweep does when the worker has died."""
        self._find(key).hold("idle_timeout", "Nothing was heard.")

    def approve(
        self,
        key: str,
        *,
        verdicts: Mapping[str, str] = {},
        references: Mapping[str, str] = {},
        deny: Sequence[str] = (),
        edits: Mapping[str, Mapping[str, Json]] = {},
        repeats: Mapping[str, str] = {},
        answers: Mapping[str, Json] = {},
        comment: str = "",
    ) -> None:
        """By effect name: `verdicts` are happened or did_not_happen, and `repeats` same or new."""
        run = self._find(key)
        doubts, proposals = run.having("in_doubt"), run.having("proposed")
        missing = [effect["name"] for effect in doubts if effect["name"] not in verdicts]
        missing += [
            e["name"] for e in proposals if e["may_repeat"] and e["name"] not in {*repeats, *deny}
        ]
        missing += [question["id"] for question in run.questions if question["id"] not in answers]
        editable = {effect["name"]: set(effect["editable"]) for effect in proposals}
        missing += [name for name in deny if name not in editable]
        missing += [name for name in edits if not set(edits[name]) <= editable.get(name, set())]
        if run.status != "stopped" or missing:
            raise RunholdError(
                f"The run is {run.status}. Undecided, or not open to that: {missing}."
            )
        for effect in doubts:
            effect["status"] = "failed"
            if verdicts[effect["name"]] == "happened":
                effect.update(status="done", settled_by="Test Approver")
                effect["reference"] = references.get(effect["name"])
        for effect in proposals:
            name = effect["name"]
            if repeats.get(name) == "same":
                effect.update(status="repeat", same_as=effect["may_repeat"][0])
            elif name in deny:
                effect["status"] = "denied"
            elif name in edits:
                effect.update(proposed_args=effect["args"], args=effect["args"] | dict(edits[name]))
            effect.update(approved=effect["status"] == "proposed", may_repeat=[])
        for effect in run.effects.values():
            effect["takes_any_args"] = effect["takes_any_args"] or effect["asked_again"]
        run.status, run.questions, run.comment = "approved", [], comment
        run.answers |= answers

    def reject(self, key: str) -> None:
        self._find(key).status = "rejected"

    def _find(self, key: str) -> "_Run":
        for run in self._runs.values():
            if key in (run.id, run.start.get("key")):
                return run
        raise RunholdError(f"There is no run {key!r}.", "not_found")

    def _answer(self, method: str, path: str, body: Document, lease: str | None) -> Json:
        url = urlsplit(path)
        match method, url.path.split("/")[2:]:
            case "POST", []:
                for run in self._runs.values():
                    if body.get("key") and body["key"] == run.start.get("key"):
                        run.refuse("run_exists")
                run = _Run(body, self._gates)
                self._runs[run.id] = run
                return run.claimed()
            case "GET", []:
                wanted = dict(label.split(":", 1) for label in parse_qs(url.query).get("label", []))
                approved = [
                    run.document() for run in self._runs.values() if run.status == "approved"
                ]
                found = [each for each in approved if wanted.items() <= each["labels"].items()]
                return {"items": found[::-1], "next_cursor": None}
            case "GET", [id]:
                return self._find(id).document()
            case "POST", [id, *route]:
                return self._find(id).write("/".join(route), body, lease)
        raise RunholdError(f"FakeServer does not offer {method} {path}.")


class _Connection(Connection):
    def __init__(self, server: FakeServer) -> None:
        super().__init__(_URL, "token")
        self._server = server

    def call(
        self, method: str, path: str, data: bytes | None = None, lease: str | None = None, **_: Any
    ) -> Any:
        with self._server._lock:
            return deepcopy(self._server._answer(method, path, json.loads(data or b"{}"), lease))


class _Run:
    def __init__(self, start: Document, gates: list[str]) -> None:
        self.id, self.start, self.gates = str(uuid.uuid4()), start, gates
        self.status, self.attempt, self.comment = "running", 1, ""
        self.stop: Document = {}
        self.saved: Document = {"state": start.get("state"), "note": {}, "results": {}}
        self.effects: dict[str, Document] = {}
        self.questions: list[Document] = []
        self.answers: Document = {}
        self.result: Json = None

    def document(self) -> Document:
        return deepcopy(
            {
                "id": self.id,
                "key": self.start.get("key"),
                "goal": self.start["goal"],
                "labels": self.start.get("labels", {}),
                "idle_timeout": self.start.get("idle_timeout") or 900,
                "status": self.status,
                "attempt": self.attempt,
                **{name: self.stop.get(name) for name in ("reason", "detail", "not_before")},
                "done": list(self.saved["results"]),
                "effects": list(self.effects.values()),
                "questions": self.questions,
                "result": self.result,
                "review_url": f"{_URL}/{self.id}",
            }
        )

    def claimed(self) -> Document:
        approver = {"username": "test", "name": "Test Approver", "comment": self.comment, "at": ""}
        resumed = {"answers": self.answers, "approved_by": [approver] if self.attempt > 1 else []}
        return {
            **self.document(),
            **self.saved,
            **resumed,
            "lease": str(self.attempt),
            "holds": True,
        }

    def having(self, status: str) -> list[Document]:
        return [effect for effect in self.effects.values() if effect["status"] == status]

    def refuse(self, code: str, **extra: Json) -> NoReturn:
        about = {"run_id": self.id, "run_status": self.status, "review_url": f"{_URL}/{self.id}"}
        raise error_for({"code": code, "detail": f"Refused: {code}.", **about, **extra})

    def hold(self, reason: str, detail: str | None) -> None:
        for effect in self.having("begun"):
            effect["status"] = "in_doubt"
        self.status, self.stop = "stopped", {"reason": reason, "detail": detail}

    def write(self, route: str, body: Document, lease: str | None) -> Json:
        if route == "effects/finish":
            effect = self._line(body)
            if effect["status"] != "done":
                effect.update(status=body["outcome"], result=body.get("result"))
            return effect
        if self.status in ("completed", "rejected"):
            self.refuse("run_closed")
        if route == "claim":
            if self.status != "approved":
                self.refuse("not_stopped" if self.status == "running" else "approval_required")
            self.status, self.attempt, self.stop = "running", self.attempt + 1, {}
            return self.claimed()
        if lease != str(self.attempt):
            self.refuse("lease_lost")
        if self.status != "running":
            self.refuse("run_stopped")
        match route:
            case "checkpoints":
                return self._save(body)
            case "checkpoints/batch":
                return {"items": [self._save(item) for item in body["items"]]}
            case "effects/begin":
                return self._begin(self._line(body), body)
            case "stop":
                self._stop(body)
            case "complete":
                if self.having("begun"):
                    self.refuse("effect_open")
                self.status, self.result = "completed", body.get("result")
        return self.document()

    def _save(self, body: Document) -> Document:
        kind = body.get("kind", "milestone")
        if body.get("finished", kind == "milestone" and "step" in body):
            self.saved["results"][body["step"]] = body.get("result")
        self.saved["state"] = body.get("state", self.saved["state"])
        if "note" in body:
            self.saved["note"] = (self.saved["note"] if kind == "quick" else {}) | body["note"]
        return {"note": self.saved["note"]}

    def _line(self, body: Document) -> Document:
        blank: Document = dict.fromkeys(
            ["args", "proposed_args", "result", "settled_by", "reference", "same_as"]
        )
        blank |= dict.fromkeys(["approved", "takes_any_args", "asked_again"], False)
        blank |= {"name": body["name"], "tool": body.get("tool"), "status": "planned"}
        return self.effects.get(body["name"]) or blank | {"editable": [], "may_repeat": []}

    def _begin(self, effect: Document, body: Document) -> Document:
        args, key = body.get("args"), str(uuid.uuid5(uuid.UUID(self.id), effect["name"]))
        is_original = effect["proposed_args"] is not None and same(effect["proposed_args"], args)
        is_same = same(effect["args"], args)
        if effect["status"] == "done":
            if not (args is None or is_same or is_original or effect["takes_any_args"]):
                effect["asked_again"] = True
                self.hold("effect_conflict", "A done effect was asked for with other arguments.")
                self.refuse("run_stopped", reason="effect_conflict")
            return {**effect, "proceed": False, "idempotency_key": key}
        if effect["status"] in ("denied", "repeat"):
            self.refuse("effect_denied")
        if effect["status"] == "begun":
            self.refuse("effect_open")
        names = [name.casefold() for name in (effect["name"], effect["tool"]) if name]
        gated = body.get("gated") or any(
            fnmatchcase(n, g.casefold()) for g in self.gates for n in names
        )
        if gated and not effect["approved"]:
            self.refuse("approval_required")
        if is_original and not is_same:
            self.refuse("effect_changed", approved_args=effect["args"])
        if (gated or effect["args"] is not None) and not is_same:
            self.refuse("effect_changed")
        self.effects[effect["name"]] = effect | {"status": "begun", "args": args}
        return {"proceed": True, "idempotency_key": key}

    def _stop(self, body: Document) -> None:
        for proposal in body.get("proposed", []):
            effect = self._line(proposal)
            if effect["status"] not in ("begun", "done"):
                fresh = {"status": "proposed", "approved": False, "proposed_args": None}
                self.effects[effect["name"]] = effect | fresh | proposal
        self.questions = body.get("questions", [])
        self.hold(body["reason"], body.get("detail"))
        self.stop["not_before"] = body.get("not_before")
