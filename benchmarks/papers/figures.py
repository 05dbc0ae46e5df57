"""The figures of the reproduction page."""

from pathlib import Path
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.papers.amlsen_study import FIRST, SECOND, SECOND_ALL, TRADEOFFS, Study
from softassay_models.ensemble.tradeoff import xi

_ROWS_SHOWN = 80


def draw(studies: dict[str, Study], runs: pd.DataFrame, folder: Path) -> None:
    """Write one PNG for each figure."""
    folder.mkdir(parents=True, exist_ok=True)
    for panel in (by_width, by_size, tradeoffs, predictions):
        figure = Figure((10, 3.6), layout="constrained")
        for axes, (name, study) in zip(figure.subplots(1, len(studies)), studies.items(), strict=True):
            axes.set_title(name)
            panel(axes, study)
        _save(figure, folder / f"amlsen-{panel.__name__.replace('_', '-')}.png")
    figure = Figure((10, 3.4), layout="constrained")
    accuracies(figure.subplots(), runs)
    _save(figure, folder / "pls-ols-accuracy.png")


def by_width(axes: Axes, study: Study) -> None:
    table, places = study.by_width, np.arange(len(study.by_width))
    for column, label, style in (
        ("single", "best single", "o-"),
        ("selective", "selective", "x--"),
        ("all", "all RPs", "s:"),
    ):
        axes.plot(places, table[column], style, label=label, markersize=5)
    axes.set_xticks(places, [f"{width:g}" for width in table.index], rotation=60)
    axes.set(xlabel="KP", ylabel="test RMSE")


def by_size(axes: Axes, study: Study) -> None:
    table = study.by_size
    axes.plot(table.index, table["held_out"], "o-", label="leave-one-out")
    axes.plot(table.index, table["test"], "s--", label="test")
    axes.set_xticks(table.index, [f"{size}\n{count}" for size, count in table["complexity"].items()])
    axes.set(xlabel="ensemble size, above its complexity (LSSVMs)", ylabel="RMSE")


def tradeoffs(axes: Axes, study: Study) -> None:
    sizes = study.by_size.index
    for tradeoff in TRADEOFFS:
        curve = xi(study.candidates, tradeoff)
        axes.plot(sizes, curve, "o-", markevery=[int(curve.argmin())], label=f"λ = {tradeoff:g}")
    axes.set(xlabel="ensemble size (a dot marks the least ξ)", ylabel="ξ", xticks=sizes)


def predictions(axes: Axes, study: Study) -> None:
    shown = np.linspace(0, len(study.truth) - 1, _ROWS_SHOWN).astype(int)
    shown = shown[np.argsort(study.truth[shown], kind="stable")]
    axes.plot(study.truth[shown], "k.", label="true", zorder=3, markersize=4)
    for method in (FIRST, SECOND, SECOND_ALL):
        axes.plot(study.outcomes[method].estimates[shown], linewidth=1, label=method.lower())
    axes.set(xlabel=f"{_ROWS_SHOWN} test rows, sorted by the true value", ylabel="target")


def accuracies(axes: Axes, runs: pd.DataFrame) -> None:
    groups = runs[runs["design"] != "in order"].groupby(["design", "size"])
    for at, ((design, size), rows) in enumerate(groups):
        scores = rows.groupby("method", sort=False)["accuracy"]
        places = np.arange(scores.ngroups) + 0.15 * (at - 1)
        label = f"{design}, {size} training rows"
        axes.errorbar(places, scores.mean(), scores.std(), fmt="o", capsize=2, linewidth=1, label=label)
    names = [fill(name, 14) for name in runs["method"].unique()]
    axes.set_xticks(range(len(names)), names)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle=":")
    axes.set(ylabel="test accuracy (mean ± s.d.)")


def _save(figure: Figure, path: Path) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    figure.savefig(path, dpi=80, metadata={"Software": None})
