"""The default preset on a large table and on a tenth of it, beside gradient boosting.

    python -m benchmarks.fit_large DATA [--table gas_turbine_nox]

DATA holds regression/NAME.csv, with its target last. A random fifth of the rows tests both.
"""

import argparse
from functools import partial
from pathlib import Path

from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error

from benchmarks.fit import megabytes, read_table, seconds
from softassay_models import AMLSENRegressor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--table", default="gas_turbine_nox")
    arguments = parser.parse_args()
    table = read_table(arguments.data, arguments.table)
    test, training = table[: len(table) // 5], table[len(table) // 5 :]

    print("| Rows | Fit | Memory | Test RMSE | Boosting's RMSE |\n|--:|--:|--:|--:|--:|")
    for rows in (training[: len(training) // 10], training):
        ours, peer = (
            AMLSENRegressor(),
            HistGradientBoostingRegressor(random_state=0).fit(rows[:, :-1], rows[:, -1]),
        )
        fit = partial(ours.fit, rows[:, :-1], rows[:, -1])
        time, memory = seconds(fit), megabytes(fit)
        error, peers = (
            root_mean_squared_error(test[:, -1], each.predict(test[:, :-1])) for each in (ours, peer)
        )
        print(f"| {len(rows):,} | {time:.1f} s | {memory:.0f} MB | {error:.2f} | {peers:.2f} |", flush=True)


if __name__ == "__main__":
    main()
