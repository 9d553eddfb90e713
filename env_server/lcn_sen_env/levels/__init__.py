"""MiniGrid levels: finding one by its id, and playing its episodes."""
