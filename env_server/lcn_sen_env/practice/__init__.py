"""The one-room tasks, on which all learning happens."""
