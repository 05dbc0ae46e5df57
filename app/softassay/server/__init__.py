"""Wiring and lifespan."""
