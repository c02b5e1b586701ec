"""Which signal goes where."""
