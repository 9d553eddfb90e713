"""How the services stand up to faults and load."""
