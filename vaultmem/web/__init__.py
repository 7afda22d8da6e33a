"""The HTTP server: MCP, the JSON API and the web UI."""
