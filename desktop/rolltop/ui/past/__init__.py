"""Going back in a session: rewind, edit, retry, fork and branches."""
