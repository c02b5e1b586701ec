"""The read-only viewer of files and images."""
