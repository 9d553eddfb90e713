"""What a level shows, as tile codes: symbols, pixels, whole grids and views."""
