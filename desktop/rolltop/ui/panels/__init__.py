"""What opens to the right of the conversation."""
