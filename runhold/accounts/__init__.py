"""Signing in: throttling, password reset, the second step, and the admin for people."""
