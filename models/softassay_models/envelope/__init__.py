"""The conditions that a sensor learned from."""
