"""The `runhold-client` command, for shells, cron and coding agents."""

from runhold_client.cli.program import main

__all__ = ["main"]
