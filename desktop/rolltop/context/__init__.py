"""From the log to a request: what the model sees, and what that costs."""
