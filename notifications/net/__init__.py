"""Outbound calls: to allowed addresses only, and within a deadline."""
