"""The user's folder: its files and the processes that run in it."""
