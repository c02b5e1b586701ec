"""Ways to say a tool's output in fewer tokens. Each `encode` has a `decode`, and is used only where that undoes it."""
