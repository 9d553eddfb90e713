"""The ways in to lcn-sen: its command line."""
