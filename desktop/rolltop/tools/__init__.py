"""What a model can call, one module a tool."""
