"""The measurements behind the figures in the docs. Run `python -m lcn_sen_experiments --help`."""
