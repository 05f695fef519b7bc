"""The fault drill: real agents and a real server, killed at random. See docs/reference/drill.md."""
