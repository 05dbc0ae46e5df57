"""What validation adds to a fit, and what the interval and the envelope add to one prediction.

python -m benchmarks.honesty_cost [ROWS ...] [--method pls-ols]
"""

import argparse
import time
import timeit
from collections.abc import Callable

from sklearn.datasets import make_friedman1

from benchmarks.honesty import samples_of
from softassay_models import artifact
from softassay_models.ensemble.tradeoff import choose
from softassay_models.sensor import catalog
from softassay_models.sensor.fitting import fit_sensor

TAGS = 13


def seconds(work: Callable[[], object], number: int = 1, repeat: int = 1) -> float:
    """Return the processor time of one call, from the quickest run."""
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=repeat)) / number


def measure(rows: int, method: str) -> str:
    """Time the bare estimator beside the whole job, and the bare predictor beside the whole assessment."""
    values, target = make_friedman1(rows + 1, TAGS, noise=1.0, random_state=0)
    row, values, target = values[:1], values[1:], target[1:]
    files: list[bytes] = []
    fit = seconds(lambda: catalog.build(method, "regression", {}).fit(values, target), repeat=2)
    job = seconds(lambda: files.append(artifact.dumps(fit_sensor(samples_of(values, target), method))))

    sensor = artifact.loads(files[0])
    predictor = sensor.pool.predictor(choose(sensor.pool.candidates, sensor.tradeoff))
    runtime = sensor.runtime()
    bare = 1e6 * seconds(lambda: predictor.predict(row), 20, 50)
    whole = 1e6 * seconds(lambda: runtime.assess(row), 20, 50)
    return (
        f"{rows:6} rows: fit {fit:6.2f} s, job {job:6.2f} s ({job / fit:.1f}×); "
        f"predict {bare:4.0f} µs, assess +{whole - bare:.0f} µs; file {len(files[0]) / 1e3:.0f} kB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=int, nargs="*", default=[250, 500, 1000, 2000])
    parser.add_argument("--method", choices=catalog.METHODS, default=catalog.DEFAULT_METHOD)
    arguments = parser.parse_args()
    for rows in arguments.rows:
        print(measure(rows, arguments.method), flush=True)


if __name__ == "__main__":
    main()
