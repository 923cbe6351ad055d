"""Talking with the owner on Discord."""
