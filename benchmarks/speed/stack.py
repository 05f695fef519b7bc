"""A real installation to measure."""

import json
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from tests.support.services import Postgres, Redis
from tests.support.site import REPOSITORY, Site


@contextmanager
def installation(stack: str, redis: Redis | None = None) -> Iterator[Site]:
    with ExitStack() as cleanup:
        # One token sends everything here, which no real one would.
        environment = {"RUNHOLD_RATE_LIMIT": "100000"}
        if stack == "postgres":
            postgres = cleanup.enter_context(closing(Postgres(durable=True)))
            environment["DATABASE_URL"] = postgres.new_database()
            environment["REDIS_URL"] = (redis or cleanup.enter_context(closing(Redis()))).url
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="runhold-bench-"))
        site = cleanup.enter_context(closing(Site(folder, **environment)))
        site.add_user("dana")
        site.add_agent("bench", "--owner", "dana")
        yield site


def inside(site: Site, job: str, *numbers: int) -> Any:
    command = [sys.executable, "-m", "benchmarks.speed.inside", job, *map(str, numbers)]
    done = subprocess.run(command, env=_with_floor(site), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


@contextmanager
def web_with_floor(site: Site) -> Iterator[int]:
    """The web part of `serve` with two workers and the floor's route. Gives its port."""
    inside(site, "make_floor")
    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        environment = _with_floor(site) | {"RUNHOLD_LISTENER": str(listener.fileno())}
        environment["RUNHOLD_WEB_WORKERS"] = "2"
        with subprocess.Popen(
            [sys.executable, "-m", "runhold.serve.part", "web"],
            env=environment,
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        ):
            yield listener.getsockname()[1]


def _with_floor(site: Site) -> dict[str, str]:
    floor = {"DJANGO_SETTINGS_MODULE": "benchmarks.speed.floor.settings"}
    return {**site.environment, **floor, "PYTHONPATH": str(REPOSITORY)}
