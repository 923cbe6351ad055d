"""Context for coding agents: the handoff between conversations, and quiet recall."""
