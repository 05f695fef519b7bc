"""Real servers on free loopback ports."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=60, what="the condition"):
    """Wait for `check` to give something true. The limit catches hangs; it measures nothing."""
    until = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > until:
            raise AssertionError(f"Gave up waiting for {what}.")
        time.sleep(0.05)
    return result


def kill_with_children(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # Frozen first, so that it cannot replace a child.
        process.suspend()
        for child in process.children():
            kill_with_children(child.pid)
        process.kill()


def program(*names, folders=()):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    pytest.skip(f"{names[0]} is not installed")


def node_packages(folder):
    """Install a folder's pinned npm packages if they are missing or stale, and say where."""
    npm, installed = program("npm"), folder / "node_modules"
    receipt = installed / ".package-lock.json"
    with (folder / "package-lock.json").open() as pins:
        fcntl.flock(pins, fcntl.LOCK_EX)
        if not receipt.exists() or receipt.stat().st_mtime < os.fstat(pins.fileno()).st_mtime:
            subprocess.run([npm, "ci", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return installed


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self, durable=False, environment=None):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.bin = Path(program("initdb", folders=debian)).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="runhold-postgres-"))
        self.port, self.durable, self.environment = free_port(), durable, environment or {}
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "runhold", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if self.durable else 'off'}"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", self.folder / "log")

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self, template="template1"):
        name = f"site_{uuid.uuid4().hex}"
        server = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "runhold"]
        self._run("createdb", *server, "--template", template, name)
        return f"postgres://runhold@127.0.0.1:{self.port}/{name}"

    def _run(self, tool, *arguments):
        environment = {"PGDATA": str(self.folder), "PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
        subprocess.run(
            [self.bin / tool, *arguments],
            user=self.user,
            cwd=self.folder,
            env=environment | self.environment,
            stdout=subprocess.DEVNULL,
            check=True,
        )


class Redis:
    def __init__(self):
        self.program, self.port = program("redis-server"), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [self.program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port), what="Redis")

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def close(self):
        self.process.kill()
        self.process.wait()
