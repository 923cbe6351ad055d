"""The gateway worker: HTTP, MCP, the chat proxy and the web page."""
