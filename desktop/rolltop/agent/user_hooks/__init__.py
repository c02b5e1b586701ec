"""Runs the commands that the user has set up for a session's events, in Claude Code's hook format."""
