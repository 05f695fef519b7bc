"""Sets the demo up in a scratch folder, kills the agent, and waits for a person."""

import argparse
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import requests

IDLE_TIMEOUT = 4
RUNHOLD = [sys.executable, "-m", "runhold"]
AGENT = [sys.executable, "-P", "-u", str(Path(__file__).with_name("agent.py"))]
# The demo must not reach a real database, broker or mail server that the shell points at.
NOT_INHERITED = ("RUNHOLD_", "DATABASE_URL", "REDIS_URL", "EMAIL_")


class Stage:
    def __init__(self, folder: Path, port: int) -> None:
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.ledger = folder / "bank-ledger.txt"
        self.password = secrets.token_hex(5) + "-demo"
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        self.environment |= {"RUNHOLD_DATA_DIR": str(folder), "RUNHOLD_URL": self.url}
        self.http = requests.Session()
        self.http.trust_env = False

    def play(self) -> None:
        say("Setting up a scratch Runhold.")
        self.cast()
        with self.process([*RUNHOLD, "serve", "--port", str(self.port)]) as server:
            while not self.is_ready():
                if server.poll() is not None:
                    sys.exit(1)
                time.sleep(0.2)

            say("1. An agent starts on a card dispute.")
            self.run_agent(killed_at="score_fraud")
            say(f"2. It is killed at fraud scoring. The sweep allows {IDLE_TIMEOUT} s of silence.")
            run = self.wait_until("stopped")
            # The worker prints the alert. Let it, before we go on.
            time.sleep(1.5)
            say(
                f"3. That was the alert. Open its link, sign in, and approve:\n"
                f"   {run['review_url']}\n   username: approver\n   password: {self.password}"
            )
            if self.wait_until("approved", "rejected")["status"] == "approved":
                say("4. Approved. Runhold starts nothing: a new agent process comes to claim it.")
                self.run_agent()
            else:
                say("4. Rejected, so no agent can carry on.")
            credits = self.ledger.read_text().splitlines()
            say(f"5. The bank's ledger shows {len(credits)} credit:\n   " + "\n   ".join(credits))
            say(f"Look around at {self.url}/admin/. Ctrl-C ends the demo and deletes its data.")
            server.wait()

    def cast(self) -> None:
        person = ["approver", "--name", "Demo Approver", "--email", "approver@example.com"]
        self.command("add_user", *person, "--admin")
        agent = ["disputes", "--owner", "approver", "--idle-timeout", str(IDLE_TIMEOUT)]
        token = json.loads(self.command("add_agent", *agent, "--json"))["token"]
        self.environment["RUNHOLD_TOKEN"] = token
        self.http.headers["Authorization"] = f"Bearer {token}"

    def command(self, *arguments: str) -> bytes:
        environment = {**self.environment, "RUNHOLD_PASSWORD": self.password}
        return subprocess.check_output([*RUNHOLD, *arguments], env=environment)

    @contextmanager
    def process(self, command: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
        with subprocess.Popen(command, env=self.environment, text=True, **options) as process:
            try:
                yield process
            finally:
                process.terminate()
                process.wait()

    def run_agent(self, killed_at: str | None = None) -> None:
        with self.process([*AGENT, str(self.ledger)], stdout=subprocess.PIPE) as agent:
            for line in agent.stdout or ():
                print(f"   agent {agent.pid}: {line}", end="", flush=True)
                if killed_at and line.startswith(killed_at):
                    agent.kill()
            if agent.wait() != (-signal.SIGKILL if killed_at else 0):
                sys.exit("The demo's agent failed.")

    def is_ready(self) -> bool:
        with suppress(requests.RequestException):
            ready = self.http.get(f"{self.url}/readyz", timeout=5).ok
            # Another Runhold on this port would be ready too, but would not know our token.
            return ready and self.http.get(f"{self.url}/api/v1/me", timeout=5).ok
        return False

    def wait_until(self, *statuses: str) -> Any:
        while True:
            with suppress(requests.RequestException):
                run = self.http.get(f"{self.url}/api/v1/runs", timeout=5).json()["items"][0]
                if run["status"] in statuses:
                    return run
            time.sleep(0.3)


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("runhold demo", description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    port = parser.parse_args(arguments).port
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="runhold-demo-") as folder, suppress(KeyboardInterrupt):
        Stage(Path(folder), port).play()
