"""Task files: their format, the built-in ones, and their episodes."""
