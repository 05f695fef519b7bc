"""The Claude Code kit: its hooks, its skill, and the command that installs them."""
