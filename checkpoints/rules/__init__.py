"""Who may approve, when approvals agree, where a run stands and what can be claimed."""
