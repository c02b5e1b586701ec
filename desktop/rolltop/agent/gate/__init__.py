"""Decides every side effect of a tool call."""
