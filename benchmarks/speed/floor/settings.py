"""Runhold's own server, middleware and database, with one more route."""

from runhold.settings import *  # noqa: F403
from runhold.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "benchmarks.speed.floor"]
ROOT_URLCONF = "benchmarks.speed.floor.urls"
