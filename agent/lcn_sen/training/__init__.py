"""What the two networks share: weights files, checkpoints, optimizers and devices."""
