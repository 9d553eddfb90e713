"""Collecting the agent's episodes as a dataset, in Parquet files or in Minari's format."""
