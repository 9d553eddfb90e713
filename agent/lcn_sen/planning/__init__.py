"""From goals and the map to the next subgoal. It is written by hand, and SEN chooses every action."""

from lcn_sen.planning.controller import Controller

__all__ = ["Controller"]
