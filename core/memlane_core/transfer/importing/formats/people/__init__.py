"""Chats between people. Each turn names its speaker, and one of them is the owner."""
