"""The HTTP API: a thin door onto `checkpoints.transitions`."""
