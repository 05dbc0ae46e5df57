"""Small made-up plants, and sensors fitted to them quickly."""

import numpy as np

from softassay_models.samples import Samples, Tag
from softassay_models.sensor.fitting import fit_sensor

QUICK = {"preset": "paper", "kernel_widths": [3, 30, 300], "penalties": [1, 30, 1000]}
TAGS = (Tag("furnace", "°C"), Tag("steam"), Tag("oxygen"), Tag("idle"), Tag("line", None, ("A", "B")))
FURNACE, STEAM, OXYGEN, IDLE, LINE = range(5)


def numeric(values, target, **extras):
    return Samples(tuple(Tag(f"t{at}") for at in range(values.shape[1])), values, target * 1.0, **extras)


def plant(rows, seed=0):
    """Steam follows the furnace (870–960 °C); the target follows furnace, oxygen and line, but not `idle`."""
    rng = np.random.default_rng(seed)
    furnace, oxygen = rng.uniform(870, 960, rows), rng.normal(8, 1, rows)
    steam, line = furnace / 20 + rng.normal(0, 0.1, rows), rng.integers(0, 2, rows)
    target = 20 - (furnace - 915) / 10 + oxygen + line + rng.normal(0, 0.3, rows)
    return Samples(TAGS, np.column_stack([furnace, steam, oxygen, rng.normal(size=rows), line]), target)


def quick_fit(samples, level=0.9, **options):
    return fit_sensor(samples, "amlsen-lssvm", QUICK | options, level)
