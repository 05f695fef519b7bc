"""Programs that run in the frameworks' own environment, and not in the tests'."""
