"""A session as a file, one module a format. Each yields its text in pieces."""
