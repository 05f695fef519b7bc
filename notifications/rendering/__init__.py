"""What a message says: its content, its wording, and the masking of credentials."""
