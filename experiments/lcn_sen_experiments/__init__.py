"""The measurements behind the figures in the docs. Run `python -m lcn_sen_experiments --help`."""

EXPERIMENTS = ("tuning", "curves", "paths", "table", "embeddings", "parts", "elements")
"""The experiments of `lcn-sen reproduce`. They are listed here so that its help imports nothing heavy."""
