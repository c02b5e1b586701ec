"""Checkpoints around calls, and the ways of going back."""
