"""What every layer shares: errors, limits, text, exact JSON, keys, the clock and plain SQL."""
