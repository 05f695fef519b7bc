"""Questions that people ask of the register. Nothing here changes a run."""
