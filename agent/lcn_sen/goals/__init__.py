"""Where the next goal comes from: a mission, a stored solution or an experiment."""
