"""LCN, the high-level policy: a sentence and the objects in the room in, subgoals out."""
