"""The method as published. It reads the room counts of task files, and passes every subgoal through LCN."""
