"""Leads SEN to what the planner has chosen, one subgoal at a time. SEN chooses every action."""

from lcn_sen.control.controller import Controller

__all__ = ["Controller"]
