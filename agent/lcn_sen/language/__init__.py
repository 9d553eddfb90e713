"""Sentences as words, and as the terms that a search matches."""
