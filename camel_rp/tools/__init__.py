"""Running code that a model wrote, and MCP servers."""
