"""The rules of memory as pure functions: deciding commands and folding events."""
