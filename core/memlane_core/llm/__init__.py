"""Calling language models through litellm."""
