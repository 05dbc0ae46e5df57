"""The bias update: a bounded offset on one version's estimates that follows the lab."""

from collections.abc import Sequence
from statistics import fmean
from typing import TypeVar

from softassay.schemas.assays import Assay, Bias, BiasStep
from softassay.serving.served import Served

A = TypeVar("A", bound=Assay)


def default_rule(served: Served) -> Bias:
    """Return the usual bias update. One beyond the model's own error would hide a fault."""
    return Bias(enabled=True, bound=served.sensor.validation.rmse or 0.0)


def bias_from(history: Sequence[Assay], version: int, rule: Bias) -> Bias:
    """Move the bias by `gain` towards each assay's error, in the order of sampling and within `bound`.

    It is always worked out afresh from the assays, so none can count twice and any can be taken back.
    """
    value, steps = 0.0, []
    trusted = [each for each in history if each.estimate and each.estimate.good and rule.enabled]
    for replicates in by_period(trusted, range(version, version + 1)):
        errors = [
            each.residual + each.estimate.bias
            for each in replicates
            if each.estimate and each.residual is not None
        ]
        if errors:
            error = fmean(errors)
            value = min(max(value + rule.gain * (error - value), -rule.bound), rule.bound)
            steps.append(BiasStep(assays=[each.id for each in replicates], error=error, bias=value))
    return rule.model_copy(update={"value": value, "steps": steps})


def by_period(history: Sequence[A], versions: range) -> list[list[A]]:
    """Return the assays that were held against these versions, with replicates together."""
    periods: dict[object, list[A]] = {}
    for assay in history:
        if assay.estimate is None:
            continue
        # Under `auto`, several versions serve while one cartridge is in the stack.
        several = assay.published.versions if assay.published else [0]
        if all(
            each in versions for each in ([assay.estimate.version] if assay.estimate.version else several)
        ):
            periods.setdefault(assay.period, []).append(assay)
    return list(periods.values())
