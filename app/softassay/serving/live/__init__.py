"""Stored readings to live estimates."""

from softassay.serving.live.readings import Reading
from softassay.serving.live.service import Live

__all__ = ["Live", "Reading"]
