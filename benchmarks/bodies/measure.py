"""One request through the whole application, in a process of its own. It needs Linux."""

import json
import logging
import multiprocessing
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connections
from django.test import RequestFactory

from checkpoints.credentials import tokens
from checkpoints.models import Agent, Token
from runhold.handler import Handler

MEMORY = 1024**3
CPU_SECONDS = 10


@dataclass(frozen=True)
class Cost:
    size: int
    # None if the process was ended for passing a cap.
    status: int | None = None
    cpu_seconds: float = 0
    added_megabytes: int = 0

    def __str__(self) -> str:
        if self.status is None:
            return f"over {CPU_SECONDS} s or 1 GiB"
        return f"{self.status} {self.cpu_seconds:6.2f} s {self.added_megabytes:4} MB"


class Bench:
    def __init__(self) -> None:
        logging.disable()
        call_command("migrate", verbosity=0)
        self.application: Any = Handler()
        self.owner = User.objects.create_user("dana", is_staff=True)
        self._new_agent()
        # The first request imports the views, which no measurement should pay for.
        self._post("hook", b"key=warm", "text/plain")

    def measure(self, route: str, make_body: Callable[[], bytes], content_type: str) -> Cost:
        self._new_agent()
        connections.close_all()
        context = multiprocessing.get_context("fork")
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=self._capped, args=(route, make_body, content_type, sender))
        child.start()
        child.join()
        cost: Cost = receiver.recv()
        if receiver.poll():
            cost = receiver.recv()
        return cost

    def _capped(
        self, route: str, make_body: Callable[[], bytes], content_type: str, sender: Connection
    ) -> None:
        body = make_body()
        sender.send(Cost(len(body)))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        # Makes Linux forget the peak that building the body caused.
        Path("/proc/self/clear_refs").write_text("5")
        memory_before, began = _peak_megabytes(), time.process_time()
        status = self._post(route, body, content_type).status_code
        seconds = time.process_time() - began
        sender.send(Cost(len(body), status, seconds, _peak_megabytes() - memory_before))

    def _new_agent(self) -> None:
        """An agent with one running run, so that no case meets what another left."""
        agent = Agent.objects.create(name=f"bench-{Agent.objects.count()}", owner=self.owner)
        agent.approvers.add(self.owner)
        self.hook = f"/hooks/{tokens.issue(agent, Token.Kind.HOOK)}"
        self.headers = {"Authorization": f"Bearer {tokens.issue(agent, Token.Kind.API)}"}
        self.run_id = ""
        run = json.loads(self._post("runs", b'{"goal": "Measure"}', "application/json").content)
        self.run_id = run["id"]
        self.headers["Runhold-Lease"] = run["lease"]

    def _post(self, route: str, body: bytes, content_type: str) -> Any:
        path = self.hook if route == "hook" else "/api/v1/" + route.format(run=self.run_id)
        environ = RequestFactory().generic("POST", path, body, headers=self.headers).environ
        environ["CONTENT_TYPE"] = content_type
        return self.application(environ, lambda *reply: None)


def _peak_megabytes() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024
