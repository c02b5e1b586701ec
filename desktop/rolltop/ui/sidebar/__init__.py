"""The list of sessions, and the search over them."""
