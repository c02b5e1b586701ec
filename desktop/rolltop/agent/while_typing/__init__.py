"""Does slow work for the coming request while the user is still typing. Nothing enters the log."""
