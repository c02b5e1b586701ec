"""Which parts of a project have to do with a request."""
