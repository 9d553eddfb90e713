"""The method as published. It reads the room counts of task files, and says every subgoal through LCN."""
