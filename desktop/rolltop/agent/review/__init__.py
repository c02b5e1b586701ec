"""Reviewing changes: lists and compares files, reverts and stages them, and keeps the comments on them."""
