"""Instructions, skills, MCP servers and sub-agents."""
