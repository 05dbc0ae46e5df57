"""Prometheus metrics."""

from functools import cache

from prometheus_client import Histogram

_LATENCY = Histogram(
    "softassay_request_seconds",
    "Time taken to answer a request.",
    ["method", "route", "status"],
    buckets=(0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)


@cache
def latency(method: str, route: str, status: int) -> Histogram:
    """Return the histogram for one kind of request."""
    return _LATENCY.labels(method, route, status)
