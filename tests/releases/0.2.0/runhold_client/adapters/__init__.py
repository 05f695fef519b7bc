"""Adapters for agent frameworks. `base` holds what they share, for building another."""
