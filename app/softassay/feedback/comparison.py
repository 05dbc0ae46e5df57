"""Hold an assay against what the sensor said while it was sampled."""

from collections.abc import Iterable, Sequence

import numpy as np

from softassay.feedback.ledger import truth
from softassay.feedback.long_means import LEAST_COVERAGE, MOST_DOUBTED, average, commonest
from softassay.schemas.assays import Comparison, LedgerEntry, Published
from softassay.schemas.models import Version
from softassay.serving.estimate import Estimate
from softassay.serving.live.publications import LONGEST_STANDING
from softassay.store.estimates import Entry
from softassay_models.arrays import Vector
from softassay_models.samples import Parts

# These speak of the model's record, and not of the plant or its instruments. If they kept an assay out of the
# bias, it would stop just when it is needed.
_OF_THE_MODEL = frozenset({"no_skill", "unproven_line", "no_interval", "held_assay", "contradicted"})


def _is_sound(reasons: Iterable[str]) -> bool:
    return _OF_THE_MODEL.issuperset(reasons)


def against_log(
    entries: Sequence[Entry], start: float, end: float, window: float | None, parts: Parts | None = None
) -> tuple[Published | None, Comparison | None]:
    """Summarise the log from `start` to `end`, and pick the estimate that stands for those hours.

    The `parts` of a long assay say how much flue gas each of its windows had.
    """
    times = np.array([entry.published for entry in entries])
    until = np.minimum(np.append(times[1:], np.inf), times + LONGEST_STANDING)
    seconds = np.minimum(until, end) - np.maximum(times, start)
    # A version of another task may have served earlier; only its own kind of value can be averaged.
    valued = [at for at, each in enumerate(entries) if seconds[at] > 0 and each.quality != "bad"]
    valued = [at for at in valued if (entries[at].label is None) == (entries[valued[-1]].label is None)]
    if not valued:
        return None, None
    shown, weights = [entries[at] for at in valued], seconds[valued]
    sampled = weights if parts is None else weights * np.interp(times[valued], parts.times, parts.weights)
    mean = _mean(shown, sampled)
    published = Published(
        value=mean.value,
        lower=mean.lower,
        upper=mean.upper,
        versions=sorted({entry.version for entry in shown}),
        coverage=min(weights.sum() / (end - start), 1.0),
        good=min(weights @ [entry.quality == "good" for entry in shown] / (end - start), 1.0),
    )
    if window and 2 / 3 <= (end - start) / window <= 3 / 2 and until[valued[-1]] >= end:
        return published, _mean(shown[-1:], np.ones(1)).model_copy(update={"basis": "published_at_end"})
    return published, mean if published.coverage >= LEAST_COVERAGE else None


def _mean(entries: Sequence[Entry], weights: Vector) -> Comparison:
    label, versions = commonest([each.label for each in entries], weights), {each.version for each in entries}
    value, lower, upper, bias = (
        average([getattr(each, name) for each in entries], weights)
        for name in ("value", "lower", "upper", "bias")
    )
    sound = average([_is_sound(each.reasons or ()) for each in entries], weights) or 0.0
    return Comparison(
        basis="published_mean",
        version=versions.pop() if len(versions) == 1 else None,
        value=value if label is None else label,
        lower=lower,
        upper=upper,
        bias=bias,
        good=sound >= 1 - MOST_DOUBTED,
    )


def against_estimate(estimate: Estimate, bias: float = 0.0) -> Comparison | None:
    """Use an estimate that was made afterwards for the assay's hours, with this bias in it."""
    if estimate.value is None:
        return None
    return Comparison(
        basis="replayed",
        version=estimate.version,
        value=estimate.value,
        lower=estimate.lower,
        upper=estimate.upper,
        bias=bias,
        good=_is_sound(each.code for each in estimate.reasons),
    )


def scored(version: Version, entry: LedgerEntry) -> LedgerEntry:
    """Return the assay with its residual, and with whether its estimate covered it."""
    estimate, value, residual, covered = entry.estimate, entry.value, None, None
    if estimate is not None and version.labels:
        covered = estimate.value == truth(version, value)
    elif estimate is not None and isinstance(estimate.value, float) and not isinstance(value, str):
        residual = value - estimate.value
        if estimate.lower is not None and estimate.upper is not None:
            low, high = possible_values(entry)
            covered = estimate.lower <= high and low <= estimate.upper
    return entry.model_copy(update={"residual": residual, "covered": covered})


def possible_values(entry: LedgerEntry) -> tuple[float, float]:
    """Return the range in which a numeric result says that the truth lies."""
    if entry.reported is None:
        return float(entry.value), float(entry.value)
    limit = float(entry.reported[1:])
    return (-np.inf, limit) if entry.reported[0] == "<" else (limit, np.inf)
