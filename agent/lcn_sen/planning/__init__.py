"""Chooses what to do next, from the goals and the map. It is written by hand."""
