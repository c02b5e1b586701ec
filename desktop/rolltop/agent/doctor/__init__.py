"""Checks the model, the sandbox and the store, and names the fix for each fault."""
