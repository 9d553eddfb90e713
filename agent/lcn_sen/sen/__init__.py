"""SEN, the low-level policy: a view and a subgoal in, one MiniGrid action out."""
