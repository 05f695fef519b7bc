"""A run and its note, written as Markdown for a fresh agent to read."""
