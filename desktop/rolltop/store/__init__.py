"""What Rolltop keeps on disk: the SQLite log and the settings file."""
