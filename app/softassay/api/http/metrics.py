"""Prometheus metrics."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from softassay.api.http.context import Services
from softassay.errors import UnavailableError
from softassay.schemas.models import UNFINISHED
from softassay.serving.estimate import Estimate, Quality
from softassay.store import jobs

_LATENCY = Histogram(
    "softassay_request_seconds",
    "Time taken to answer a request.",
    ["method", "route", "status"],
    buckets=(0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
_ESTIMATES = Counter("softassay_estimates", "Estimates given over HTTP.", ["model", "quality"])
_estimates = cache(_ESTIMATES.labels)
# Estimates are renewed each second. One that is ten times as old can no longer be vouched for.
_MOST_AGE = 10.0
_NUMBERS = {
    "value": ("estimate", "The live estimate, in its model's unit. Absent when it is bad."),
    "lower": ("estimate_lower", "The lower bound of its interval."),
    "upper": ("estimate_upper", "The upper bound of its interval."),
}


@cache
def latency(method: str, route: str, status: int) -> Histogram:
    """Return the histogram for one kind of request."""
    return _LATENCY.labels(method, route, status)


def count(model: str, qualities: Sequence[Quality]) -> None:
    """Count a model's estimates by their quality."""
    for quality in set(qualities):
        _estimates(model, quality).inc(qualities.count(quality))


def exposition(services: Services) -> bytes:
    """Return every metric, summed over the API processes where there are several."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_State(services))
    return generate_latest(registry)


class _State(Collector):
    """Gauges that are read when Prometheus asks."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        sensors = self._services.sensors
        serving = [([name], served.version.version) for name, served in sensors.by_model.items()]
        yield _gauge("serving_version", "The version that answers.", ["model"], serving)
        live = self._services.live
        answers, since = live.answers.copy().values(), time.time() - _MOST_AGE
        ages = [(_sensor(each.estimate), age) for each in answers if (age := each.data_age) is not None]
        yield _sensor_gauge("data_age_seconds", "The age of a model's newest reading.", ages)
        present = [each.estimate for each in answers if each.made > since]
        for field, (name, meaning) in _NUMBERS.items():
            # A classifier's label is no number, whatever it looks like.
            found = [(_sensor(each), getattr(each, field)) for each in present if not each.probabilities]
            yield _sensor_gauge(name, meaning, [(labels, x) for labels, x in found if x is not None])
        qualities = [(_sensor(each) | {"quality": each.quality}, 1) for each in present]
        yield _sensor_gauge("live_quality", "The live estimate's present quality.", qualities)
        yield _gauge(
            "unloadable_models",
            "Models whose active version failed to load.",
            [],
            [([], len(sensors.unloadable))],
        )
        queue = []
        with suppress(UnavailableError), self._services.database.read() as connection:
            queue = [([str(status)], jobs.count(connection, status)) for status in UNFINISHED]
        yield _gauge("jobs", "Fits that have not ended.", ["status"], queue)
        yield _gauge("database_up", "1 when the database answers.", [], [([], bool(queue))])


def _gauge(name: str, meaning: str, labels: list[str], values: Iterable[tuple[list[str], float]]) -> Metric:
    gauge = GaugeMetricFamily(f"softassay_{name}", meaning, labels=labels)
    for label_values, value in values:
        gauge.add_metric(label_values, value)
    return gauge


def _sensor(estimate: Estimate) -> dict[str, str]:
    return {"model": estimate.model} | ({"line": estimate.line} if estimate.line else {})


def _sensor_gauge(name: str, meaning: str, values: Iterable[tuple[dict[str, str], float]]) -> Metric:
    gauge = GaugeMetricFamily(f"softassay_{name}", meaning)
    for labels, value in values:
        gauge.add_sample(gauge.name, labels, value)
    return gauge
