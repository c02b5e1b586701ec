"""The small profile: worked examples, and replies held to a schema."""
