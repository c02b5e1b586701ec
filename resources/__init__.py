"""Icons, themes and prompts."""
