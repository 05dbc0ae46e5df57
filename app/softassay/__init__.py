"""A soft-sensor service: live estimates from plant data and a few lab assays."""

from softassay.client import Client

__all__ = ["Client"]
