"""Compiling, seeding and allocating memory."""
