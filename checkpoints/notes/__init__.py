"""Checkpoint notes as Markdown: reading them into fields, and writing them out again."""
