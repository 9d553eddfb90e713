"""How well the shipped agent plays and reads."""
