"""Every child process, from its start to its end."""
