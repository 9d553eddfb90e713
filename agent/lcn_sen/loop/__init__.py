"""Plays batches of episodes in lockstep, and learns from them."""
