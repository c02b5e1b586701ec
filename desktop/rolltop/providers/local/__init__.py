"""Models that Rolltop runs itself."""
