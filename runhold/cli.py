"""The `runhold` command."""

import os
import sys
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from runhold import __version__, config

USAGE = """\
usage: runhold COMMAND [options]

  serve         Run the web server, the Celery worker and Celery beat
  demo          Watch an agent die halfway, and approve its resume
  add_user      Add a person who can sign in and review
  add_agent     Register an agent, and print its token and hook URL
  add_channel   Send alerts to Slack, email or a webhook
  verify_audit  Check that history has not been tampered with
  export_audit  Write all history as JSON Lines
  prune         Remove old closed runs
  backup        Copy a live SQLite installation
  after_restore Hold every open run, after restoring a backup

`runhold COMMAND --help` gives the options. `runhold help` adds Django's own commands."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"], ["--version"]):
        print(__version__ if arguments == ["--version"] else USAGE)
        return
    # Not setdefault: another Django project's settings in the shell are not ours.
    os.environ["DJANGO_SETTINGS_MODULE"] = "runhold.settings"
    config.forget_strays()
    if arguments[0] == "demo":
        # Before the settings load, so that the demo cannot touch a real installation.
        import_module("runhold.demo.stage").main(arguments[1:])
        return
    try:
        import_module("runhold.settings")
    except ImproperlyConfigured as error:
        sys.exit(f"runhold: {error}")
    execute_from_command_line(["runhold", *arguments])
