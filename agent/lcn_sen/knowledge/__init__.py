"""What outlives an episode: what opens what, what ends an episode, what was tried and what paid."""
