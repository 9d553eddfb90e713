"""MiniGrid's rules, views and pictures for batches of grids, on arrays."""
