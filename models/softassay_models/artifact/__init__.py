"""The stored form of a sensor, and its upgrades."""

from softassay_models.artifact.file import FORMAT, MAX_BYTES, dumps, loads

__all__ = ["FORMAT", "MAX_BYTES", "dumps", "loads"]
