"""Earlier versions of a workspace's files, and which session changed them. Needs no git, and touches none."""
