"""What a small model needs around the loop: the right files, and a check on its work."""
