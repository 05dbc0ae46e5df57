"""A fitted sensor, made ready for the store."""

from softassay.schemas.models import Fitted, Importance, Outcome
from softassay_models import artifact
from softassay_models.sensor.fitted import Sensor


def package(sensor: Sensor, source: Outcome) -> Fitted:
    """Describe and serialise a sensor. `source` supplies what is known of its training data."""
    data = artifact.dumps(sensor)
    # Loading verifies the check values, so nothing is stored that could not serve.
    artifact.loads(data)
    return Fitted(describe(sensor, source), sensor.pool.candidates, data)


def describe(sensor: Sensor, source: Outcome) -> Outcome:
    """Return what a version shows of its sensor."""
    shares = [
        Importance(tag=tag.name, share=share)
        for tag, share in zip(sensor.tags, sensor.importance.tolist(), strict=True)
    ]
    return Outcome(
        features=[tag.name for tag in sensor.tags],
        tags=list(sensor.tags),
        labels=None if sensor.labels is None else list(sensor.labels),
        tradeoff=sensor.tradeoff,
        members=list(sensor.members),
        validation=sensor.validation,
        importance=sorted(shares, key=lambda each: -each.share),
        statistics=list(sensor.statistics),
        details=sensor.pool.details(),
        preparation=source.preparation,
        window=source.window,
        lineage=source.lineage,
        assays=source.assays,
        censored=source.censored,
        teq=source.teq,
        oxygen_reference=source.oxygen_reference,
        fingerprint=source.fingerprint,
    )
