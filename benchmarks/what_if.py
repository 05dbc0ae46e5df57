"""How true a what-if on carbon is on the simulated incinerator, and whether unsound advice is withheld.

    python -m benchmarks.what_if [--seeds 40] [--assays 72]

Each seed is another stretch of the simulation, with an assay of six hours every other day. After it, carbon
is held 2 kg/h above or below its present mean for one window. Then the same plant is given a carbon feed
that does nothing, and is dosed in answer to the dioxin.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from softassay.advice.moves import advise
from softassay.advice.scenario import Scenario
from softassay.advice.what_if import what_if
from softassay.demo import incinerator
from softassay.demo.incinerator import DAY, HOUR, MINUTE
from softassay.schemas.advice import AdviceRequest, Lever
from softassay.schemas.models import ModelSettings, Outcome, Recipe, Version
from softassay.schemas.verdict import NO_VERDICT
from softassay.serving.quality import NO_FINDINGS, Situation
from softassay.serving.served import Served
from softassay.signals.durations import moment
from softassay.training.outcome import describe
from softassay_models.advice.effect_fitting import fit_effects
from softassay_models.advice.effects import EffectModel
from softassay_models.advice.known import known_assays
from softassay_models.arrays import Matrix, Vector
from softassay_models.samples import BAND_EDGES, Samples, Tag
from softassay_models.sensor.fitting import fit_sensor

WINDOW, CARBON = 6 * HOUR, "carbon_feed"
TAGS = tuple(Tag(name, unit) for name, unit in incinerator.UNITS.items())
AT = list(incinerator.UNITS).index(CARBON)
LEVERS = {CARBON: Lever(low=3, high=16, direction="lowers")}
QUESTIONS = 5

Window = tuple[Vector, Matrix]


def window(end: float) -> Window:
    """Return the tags' means in the window that ends then, and in the bands before it."""
    earlier = incinerator.tags(end - 30 * MINUTE * np.arange(0.5, 12 * BAND_EDGES[-1]))
    bands = [earlier[12 * first : 12 * last].mean(axis=0) for first, last in pairwise(BAND_EDGES)]
    return incinerator.tags(np.arange(end - WINDOW, end, 5 * MINUTE)).mean(axis=0), np.array(bands).T


def dioxin(end: float, carbon: float | None = None) -> float:
    """Return the true mean of a window, as it was or with carbon held."""
    held = None if carbon is None else {CARBON: carbon}
    return float(incinerator.dioxin(np.arange(end - WINDOW, end, 5 * MINUTE), held=held).mean())


def fitted(ends: Vector, windows: list[Window], results: Vector) -> tuple[Served, EffectModel]:
    """Fit the default sensor, and the model of effects as the service makes it."""
    values, past = map(np.array, zip(*windows, strict=True))
    sensor = fit_sensor(Samples(TAGS, values, results, times=ends, past=past))
    heading = {"name": "simulated", "version": 1, "job": "", "status": "succeeded", "error": None}
    heading |= {"active": True, "origin": "fit", "created": datetime.now(UTC), "dataset": None, "limit": None}
    heading |= {"method": sensor.method, "task": sensor.task, "target": "dioxin", "unit": None}
    version = Version(**dict(describe(sensor, Outcome())), **heading, recipe=Recipe(target="dioxin"))
    return Served(version, sensor, ModelSettings()), fit_effects(known_assays(sensor))


def scenario_at(served: Served, end: float, inputs: Window) -> Scenario:
    """Return the plant as the sensor sees it then."""
    return Scenario(served, NO_VERDICT, Situation(inputs[0][None], moment(end), NO_FINDINGS, inputs[1][None]))


def true_plant(ends: Vector, later: Vector, random: np.random.Generator) -> list[list[float]]:
    """Return for each question the change over the true one, and the other figures that are printed."""
    results = np.array([incinerator.assay(end - WINDOW, end) for end in ends])
    served, effects = fitted(ends, list(map(window, ends)), results)
    rows = []
    for end in later:
        scenario = scenario_at(served, end, window(end))
        carbon = scenario.value_of(CARBON) + random.choice([-2, 2])
        found, truth = (
            what_if(scenario, effects, {CARBON: carbon}, LEVERS, False),
            dioxin(end, carbon) - dioxin(end),
        )
        if found.change is not None:
            covered = found.change_lower <= truth <= found.change_upper
            half = (found.change_upper - found.change_lower) / 2 / abs(truth)
            limit = 1.25 * found.before.upper
            least = advise(scenario, effects, AdviceRequest(levers=LEVERS, spare=CARBON, limit=limit)).set
            kept = dioxin(end, least[CARBON]) <= limit if least else np.nan
            rows.append([found.change / truth, covered, half, found.effect == "shown", kept])
    return rows


def dosed_plant(
    ends: Vector, later: Vector, dose: Callable[[float], float], random: np.random.Generator
) -> list[str]:
    """Return what advice is given where carbon does nothing, and is dosed by the dioxin."""

    def dosed(end: float) -> Window:
        values, past = window(end)
        values[AT] = past[AT] = dose(dioxin(end, 9.0))
        return values, past

    results = np.array([dioxin(end, 9.0) for end in ends]) * random.lognormal(0, 0.08, len(ends))
    served, effects = fitted(ends, list(map(dosed, ends)), results)
    statuses = []
    for end in later:
        scenario = scenario_at(served, end, dosed(end))
        asked = AdviceRequest(levers=LEVERS, limit=0.9 * (scenario.estimate({}).upper or 1.0))
        advice = advise(scenario, effects, asked)
        statuses.append(f"{advice.status} ({advice.levers[0].effect})")
    return statuses


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--assays", type=int, default=72)
    asked = parser.parse_args()
    seeds, statuses = [], Counter[str]()
    for seed in range(200, 200 + asked.seeds):
        random = np.random.default_rng(seed)
        ends = 1.6e9 + DAY * (random.integers(3000) + 2 * np.arange(asked.assays))
        later = ends[-1] + DAY * (1 + 2.3 * np.arange(QUESTIONS))
        seeds.append(np.array(true_plant(ends, later, random)))
        # From an operator who follows the dioxin closely to one who hardly does.
        slack = random.choice([0.1, 0.5, 1.5])

        def dose(level: float, random: np.random.Generator = random, slack: float = slack) -> float:
            return float(9 + 3 * np.log(level / 0.045) + random.normal(0, slack))

        statuses.update(dosed_plant(ends, later, dose, random))
    ratio, covered, half, shown, kept = np.vstack(seeds).T
    miss = np.abs(ratio - 1)
    print(f"{len(ratio)} what-ifs. The change over the true one: mean {ratio.mean():.3f}")
    print(f"Its error: median {np.median(miss):.1%}; within 10% in {np.mean(miss <= 0.1):.0%}")
    print(f"The interval held it in {covered.mean():.1%}; for each seed's first question, in", end=" ")
    print(
        f"{np.mean([each[0, 1] for each in seeds]):.1%}. Its median half-width is {np.median(half):.0%} of it"
    )
    print(f"Called shown: {shown.mean():.0%}")
    print(f"The least carbon was advised {np.isfinite(kept).sum()} times,", end=" ")
    print(f"and the true dioxin then stayed under the limit in {np.nanmean(kept):.1%}")
    print("Where carbon only follows dioxin:", dict(statuses))


if __name__ == "__main__":
    main()
