"""Append-only, tamper-evident history: one keyed chain a run, and one for the installation."""
