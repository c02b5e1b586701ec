"""What the user can do by menu, key, slash or palette."""
