"""Collecting the agent's episodes as a Minari dataset: workers play shards, and one process stores them."""
