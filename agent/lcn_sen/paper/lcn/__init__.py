"""The paper's LCN: a network that gives each subgoal its chance of carrying out a sentence."""
