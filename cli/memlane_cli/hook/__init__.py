"""The coding-agent hook. It runs before every prompt, so it imports nothing heavy."""
