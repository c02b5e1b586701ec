"""Choosing a model, on first run and later."""
