"""Rolltop, a local-first desktop coding agent."""
