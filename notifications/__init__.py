"""Tells people. It reads the register, and can change nothing in it."""
