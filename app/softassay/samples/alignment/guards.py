"""Learn from a process log what its readings looked like while the assays were sampled."""

import warnings

import numpy as np

from softassay.signals.records import Relation, Swing
from softassay_models.arrays import Matrix, Vector

# One assay in five may have been sampled through an upset or a glitch without widening what counts as usual.
_ORDINARY_SHARE = 0.8

FEWEST_WINDOWS, MOST_WINDOWS = 100, 2000
_MOST_TAGS, _PARTNERS = 1000, 4
# In the tag's standard deviations. A departure under the first is never named, however well the tags agree.
# Where the other tags cannot tell one of the second, they are of no use as a check.
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.75, 1.75
_SKEWED = 0.5


def swing_of(times: Vector, counted: Vector, starts: Vector, ends: Vector, means: Vector) -> Swing | None:
    """Measure how far a tag's readings stray from their means in these periods. A NaN is not `counted`."""
    first = np.maximum(times.searchsorted(starts, "right") - 1, 0)
    rows = np.column_stack([first, np.maximum(times.searchsorted(ends), first + 1)]).ravel()
    values = np.append(counted, [np.nan, np.nan])
    least, most = (extreme.reduceat(values, rows)[::2] for extreme in (np.fmin, np.fmax))
    if not (known := ~np.isnan(means + least)).any():
        return None
    down, up, depth = np.quantile(
        np.array([means - least, most - means, -least])[:, known], _ORDINARY_SHARE, 1
    )
    return Swing(down=max(down, 0.0), up=max(up, 0.0), lowest=-depth)


def relations_among(names: list[str], logged: Matrix, assayed: Matrix) -> list[Relation]:
    """Find the tags that the others can vouch for, from the window means of the log (rows × tags).

    Each is regressed on the few tags that explain it best, in the earlier two thirds of the log. The last
    third shows how well that holds later, and sets the tolerance.
    """
    with warnings.catch_warnings(action="ignore"):  # a tag may have no value at all
        least, most, spread = (each(assayed, axis=0) for each in (np.nanmin, np.nanmax, np.nanstd))
        # Stops and failed instruments say nothing about how the tags agree in the assays' conditions.
        logged = np.where((logged > least - 2 * spread) & (logged < most + 2 * spread), logged, np.nan)
        logged = logged[np.isnan(logged).mean(axis=1) < 0.25]
        usable = np.flatnonzero((np.isnan(logged).mean(axis=0) < 0.25) & (np.nanstd(logged, axis=0) > 0))
    if len(logged) < FEWEST_WINDOWS or not 2 <= len(usable) <= _MOST_TAGS:
        return []
    names, logged = [names[at] for at in usable], logged[:, usable]
    skewed = (np.nanmin(logged, axis=0) > 0) & (np.nanmean(_standard(logged) ** 3, axis=0) > _SKEWED)
    logged[:, skewed] = np.log(logged[:, skewed])
    split, spreads = len(logged) * 2 // 3, np.nanstd(logged, axis=0)
    earlier = np.nan_to_num(_standard(logged)[:split])
    covariance = np.cov(earlier, rowvar=False)
    relations = []
    for tag, name in enumerate(names):
        partners = _best_partners(covariance, tag)
        design = np.column_stack([logged[:, partners], np.ones(len(logged))])
        known = ~np.isnan(design.sum(axis=1) + logged[:, tag])
        fitted, later = np.flatnonzero(known[:split]), split + np.flatnonzero(known[split:])
        if min(len(fitted), len(later)) < FEWEST_WINDOWS / 4:
            continue
        weights = np.linalg.lstsq(design[fitted], logged[fitted, tag])[0]
        misses = np.abs(logged[:, tag] - design @ weights)
        tolerance = 1.5 * max(np.quantile(misses[part], 0.99) for part in (fitted, later))
        if tolerance <= _MOST_TOLERANCE * spreads[tag]:
            relations.append(
                Relation(
                    tag=name,
                    weights={names[at]: weight for at, weight in zip(partners, weights[:-1], strict=True)},
                    offset=weights[-1],
                    tolerance=max(tolerance, _LEAST_TOLERANCE * spreads[tag]),
                    logarithms=[names[at] for at in (tag, *partners) if skewed[at]],
                )
            )
    return relations


def _standard(columns: Matrix) -> Matrix:
    return np.asarray((columns - np.nanmean(columns, axis=0)) / np.nanstd(columns, axis=0))


def _best_partners(covariance: Matrix, tag: int) -> list[int]:
    """Take in turn the tag that explains most of what the ones before it left."""
    partners: list[int] = []
    explained = np.zeros((len(covariance), 0))
    for _ in range(min(_PARTNERS, len(covariance) - 1)):
        left = covariance.diagonal() - np.square(explained).sum(axis=1) + 1e-6
        gains = np.square(covariance[tag] - explained @ explained[tag]) / left
        gains[[tag, *partners]] = -1.0
        partners.append(best := int(gains.argmax()))
        explained = np.column_stack(
            [explained, (covariance[best] - explained @ explained[best]) / left[best] ** 0.5]
        )
    return partners
