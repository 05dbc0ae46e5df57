"""Rerun both papers' experiments, and write docs/reproduction.md with its figures.

    python -m benchmarks.papers DATA [--docs FOLDER]

DATA holds regression/boston.csv, regression/concrete.csv and classification/ionosphere.csv, each with its
rows in their original order and the target last.
"""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.papers import amlsen_study, figures, page, pls_ols_study
from softassay_models.numerics.threads import one_blas_thread

GASEN_HIDDEN = {"Boston": 27, "Concrete": 16}  # as published


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[2] / "docs")
    arguments = parser.parse_args()
    tables = {
        name: pd.read_csv(arguments.data / "regression" / f"{name.lower()}.csv") for name in GASEN_HIDDEN
    }
    radar = pd.read_csv(arguments.data / "classification" / "ionosphere.csv")
    with one_blas_thread():
        studies = {name: amlsen_study.run(tables[name], hidden) for name, hidden in GASEN_HIDDEN.items()}
        runs = pls_ols_study.run(radar)
    figures.draw(studies, runs, arguments.docs / "figures")
    (arguments.docs / "reproduction.md").write_text(page.render(studies, runs), encoding="utf-8")


if __name__ == "__main__":
    main()
