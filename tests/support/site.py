"""A real installation, driven from outside as its users drive it."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from tests.support.services import eventually, free_port, kill_with_children

REPOSITORY = Path(__file__).resolve().parents[2]
PASSWORD = "a long and unusual passphrase"


def clean_environment():
    ours = ("RUNHOLD_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "EMAIL_", "PYTEST_", "MAKE", "VENV")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    # Or each of hundreds of processes would compile the same source again.
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return kept


class Site:
    def __init__(self, folder, runhold=(sys.executable, "-m", "runhold"), **environment):
        self.folder, self.runhold, self.port = Path(folder), list(runhold), free_port()
        self.folder.mkdir(exist_ok=True)
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_file = self.folder / "serve.log"
        self.environment = clean_environment() | {
            "RUNHOLD_DATA_DIR": str(self.folder / "data"),
            "RUNHOLD_ALLOW_PRIVATE": "127.0.0.0/8",
            "RUNHOLD_PASSWORD": PASSWORD,
            **environment,
        }
        self.servers = []

    def run(self, *arguments, check=True, **environment):
        done = subprocess.run(
            [*self.runhold, *map(str, arguments)],
            env=self.environment | environment,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done

    def set_up(self, *arguments):
        """Run a command that only prepares the site for a test, and give its output."""
        return self.run(*arguments).stdout

    def add_user(self, username, *flags):
        name, address = f"{username.title()} Example", f"{username}@example.com"
        self.set_up("add_user", username, "--name", name, "--email", address, *flags)

    def add_agent(self, name, *flags):
        added = json.loads(self.set_up("add_agent", name, *flags, "--json"))
        # Before `serve` has bound a port, the command can only guess the address.
        self.hook_url = f"{self.url}/hooks/{added['hook_url'].rpartition('/')[2]}"
        self.token = added["token"]
        return added

    def add_channel(self, kind, target, *flags):
        return json.loads(self.set_up("add_channel", kind, target, *flags, "--json"))

    def start(self, *flags, port=None):
        with self.log_file.open("a") as log:
            command = [*self.runhold, "serve", "--port", str(port or self.port), *flags]
            options = {"env": self.environment, "cwd": self.folder, "stdin": subprocess.DEVNULL}
            self.servers.append(subprocess.Popen(command, stdout=log, stderr=log, **options))
        return self.servers[-1]

    def serve(self):
        server = self.start()
        eventually(lambda: server.poll() is not None or self.is_ready(), what="serve")
        assert server.poll() is None, self.log
        return server

    def is_ready(self):
        with suppress(requests.RequestException):
            return requests.get(f"{self.url}/readyz", timeout=5).ok
        return False

    @property
    def log(self):
        return self.log_file.read_text()

    def parts(self, name):
        """The live processes of one part: web, worker or beat."""
        servers = {server.pid for server in self.servers}
        # Asked for this way, a dead sibling's command line is None and not an error.
        return [
            process
            for process in psutil.process_iter(["ppid", "cmdline"])
            if process.info["ppid"] in servers and (process.info["cmdline"] or [])[-1:] == [name]
        ]

    def api(self, method, path, body=None, lease=None, headers=None):
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Runhold-Lease": lease,
            **(headers or {}),
        }
        url = f"{self.url}/api/v1{path}"
        return requests.request(method, url, json=body, headers=headers, timeout=60)

    def stopped_run(self, **fields):
        run = self.api("POST", "/runs", {"goal": "Settle the dispute", **fields}).json()
        stop = self.api("POST", f"/runs/{run['id']}/stop", {"reason": "error"}, run["lease"])
        assert stop.ok, stop.text
        return stop.json()

    def find(self, key):
        return next(iter(self.api("GET", f"/runs?key={key}").json()["items"]), None)

    def await_status(self, key, status):
        def reached():
            run = self.find(key)
            return run if run and run["status"] == status else None

        return eventually(reached, what=f"{key} to be {status}")

    def close(self):
        for server in self.servers:
            server.terminate()
        for server in self.servers:
            server.wait(60)

    def discard(self):
        """End everything at once. An orderly stop takes seconds, and has tests of its own."""
        # A process that is killed outright saves no coverage.
        if "COVERAGE_PROCESS_CONFIG" not in self.environment:
            for server in self.servers:
                if server.poll() is None:
                    kill_with_children(server.pid)
        self.close()


class Approver:
    """A person without JavaScript: signs in, reads the review form, and posts it."""

    def __init__(self, url, username, password=PASSWORD, verify=True):
        self.http = requests.Session()
        self.http.verify, self.http.trust_env = verify, False
        form = self.http.get(f"{url}/admin/login/", timeout=60)
        landed = self.submit(form, username=username, password=password)
        assert "/login/" not in landed.url, landed.text

    def submit(self, page, **fields):
        hidden = dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text))
        return self.http.post(page.url, hidden | fields, headers={"Referer": page.url}, timeout=60)

    def decide(self, review_url, decision="approve", verdict=None, choices=None, **fields):
        """`verdict` is a value, or a function of the effect's idempotency key.

        `choices` fills in every field whose name starts with one of its keys.
        """
        page = self.http.get(review_url, timeout=60)
        for key, field in re.findall(
            r'(?s)<code>([\w-]+)</code></p>\s*<fieldset.*?name="(.+?)"', page.text
        ):
            fields[field] = verdict(key) if callable(verdict) else verdict
        for prefix, value in (choices or {}).items():
            names = re.findall(f'name="({prefix}[^"]*)"', page.text)
            if not names:
                raise LookupError(f"The form has no field {prefix}…")
            fields |= dict.fromkeys(names, value)
        return self.submit(page, decision=decision, **fields)
