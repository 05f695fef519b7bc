"""Measurements of the real product: `make bench` for speed, and `make drill` for faults."""
