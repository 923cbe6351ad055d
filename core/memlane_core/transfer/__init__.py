"""Import and export, as a library."""
