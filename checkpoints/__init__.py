"""The register: runs, their checkpoints and effects, approvals, history and the sweep."""
