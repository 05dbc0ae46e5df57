"""Bytes to table."""
