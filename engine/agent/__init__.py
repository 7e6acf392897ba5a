"""The agent tools, served by the Hermes plugin and over MCP."""
