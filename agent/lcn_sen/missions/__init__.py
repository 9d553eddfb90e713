"""Plays levels that give only a view and perhaps a mission, such as BabyAI's.

The code here is written by hand. It keeps a map and chooses subgoals, and SEN chooses every action.
"""
