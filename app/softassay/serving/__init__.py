"""Readings to estimates."""
