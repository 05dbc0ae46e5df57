"""The stored form of a sensor, and its upgrades."""

from softassay_models.artifact.file import MAX_BYTES, dumps, loads
from softassay_models.artifact.upgrades import FORMAT

__all__ = ["FORMAT", "MAX_BYTES", "dumps", "loads"]
