"""Version 1 of the contracts in `protos/`, as `make protos` generates them."""
