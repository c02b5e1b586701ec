"""The walls around a command, on Linux and on macOS."""
