"""`config.toml` and the remembered rules, in the window."""
