"""Sessions as an editor sees them, over the Agent Client Protocol."""
