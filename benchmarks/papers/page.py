"""Fill the reproduction page's template. Verdicts are computed, so that they follow the figures."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

import pandas as pd

from benchmarks.papers import amlsen_study as first
from benchmarks.papers import pls_ols_study as second
from benchmarks.papers.amlsen_study import Study
from softassay_models.ensemble.tradeoff import choose

PUBLISHED = {
    first.SINGLE: {"Boston": "3.1953 (KP 100, RP 200)", "Concrete": "7.7284 (KP 100, RP 800)"},
    first.FIRST: {"Boston": "3.1146 (KP 100)", "Concrete": "7.368 (KP 100)"},
    first.FIRST_ALL: {"Boston": "3.4288", "Concrete": "9.8368"},
    first.SECOND: {"Boston": "3.3781 (9 KPs)", "Concrete": "8.2221 (9 KPs)"},
}
METHODS = (*PUBLISHED, first.CHOSEN, first.SECOND_ALL, *first.RIVALS, first.DEFAULT)
# Each claim says that one method errs less than all of some others.
AMLSEN_CLAIMS = {
    "Selecting RPs beats the best single LSSVM": (first.FIRST, [first.SINGLE]),
    "Selecting RPs beats fusing them all": (first.FIRST, [first.FIRST_ALL]),
    "Selecting KPs beats fusing them all": (first.SECOND, [first.SECOND_ALL]),
    "The first layer's best beats the second layer's": (first.FIRST, [first.SECOND]),
    "The method beats PLS and KPLS": (first.SECOND, first.RIVALS[:2]),
    "The method beats both GASEN ensembles": (first.SECOND, first.RIVALS[2:]),
}
PLS_OLS_CLAIMS = {
    "The ensemble is more accurate than each network": (
        second.ENSEMBLE,
        [*second.NETWORKS, "PLS-Elman"],
        "accuracy",
    ),
    "The ensemble has the least squared error": (second.ENSEMBLE, [*second.NETWORKS, "PLS-Elman"], "squares"),
    "Elman is the most accurate network": ("Elman", ["BP", "RBF"], "accuracy"),
    "BP is more accurate than RBF": ("BP", ["RBF"], "accuracy"),
    "PLS makes Elman more accurate": ("PLS-Elman", ["Elman"], "accuracy"),
    "PLS makes Elman converge in fewer steps": ("PLS-Elman", ["Elman"], "steps"),
}


def render(studies: dict[str, Study], runs: pd.DataFrame) -> str:
    """Return the page as Markdown."""
    random = runs[runs["design"] == "random"]
    shuffled = runs[runs["design"] == "shuffled labels"].groupby("method")["accuracy"].mean()
    return Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8")).substitute(
        comparison=_comparison(studies),
        amlsen_claims=_amlsen_claims(studies),
        by_width=_per_study(studies, "by_width", "KP", _WIDTH_COLUMNS),
        by_size=_per_study(studies, "by_size", "Size", _SIZE_COLUMNS),
        sizes_by_tradeoff=_sizes_by_tradeoff(studies),
        in_order=_scores(runs[runs["design"] == "in order"]),
        random=_scores(random),
        pls_ols_claims=_pls_ols_claims(random),
        components=f"{random.loc[random['method'] == second.ENSEMBLE, 'components'].median():g}",
        shuffled_leaky=f"{shuffled[second.LEAKY]:.2f}",
        shuffled_honest=f"{shuffled[second.CONTROL]:.2f}",
        seeds=second.SEEDS,
        repeats=second.REPEATS,
    )


_WIDTH_COLUMNS = {"single": "single", "selective": "selective", "size": "RPs selected", "all": "all"}
_SIZE_COLUMNS = {"held_out": "leave-one-out", "test": "test", "complexity": "complexity"}


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(_cell(value) for value in line) + " |" for line in lines)


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _comparison(studies: dict[str, Study]) -> str:
    def cells(method: str, name: str) -> list[str]:
        errors, setting = studies[name].errors(method), studies[name].outcomes[method].setting
        ours = f"{errors.mean():.3f}" + (f" ± {errors.std(ddof=1):.3f}" if len(errors) > 1 else "")
        return [f"{ours} ({setting})" if setting else ours, PUBLISHED.get(method, {}).get(name, "")]

    header = ["Test RMSE", *(title for name in studies for title in (name, "published"))]
    return _table(
        header, ([each, *(cell for name in studies for cell in cells(each, name))] for each in METHODS)
    )


def _amlsen_claims(studies: dict[str, Study]) -> str:
    def verdict(study: Study, method: str, rivals: Sequence[str]) -> str:
        change = study.errors(method).mean() / min(study.errors(each).mean() for each in rivals) - 1
        return (
            f"{'a tie' if abs(change) < 0.01 else 'holds' if change < 0 else 'does not hold'} ({change:+.1%})"
        )

    rows = (
        [claim, *(verdict(each, *sides) for each in studies.values())]
        for claim, sides in AMLSEN_CLAIMS.items()
    )
    return _table(["The paper's claim (our change in RMSE)", *studies], rows)


def _per_study(studies: dict[str, Study], field: str, title: str, columns: dict[str, str]) -> str:
    joined = pd.concat([getattr(each, field)[list(columns)] for each in studies.values()], axis=1)
    header = [title, *(f"{name}: {label}" for name in studies for label in columns.values())]
    return _table(header, ([f"{key:g}", *values] for key, *values in joined.itertuples()))


def _sizes_by_tradeoff(studies: dict[str, Study]) -> str:
    rows = (
        [name, *(study.by_size.index[choose(study.candidates, each)] for each in first.TRADEOFFS)]
        for name, study in studies.items()
    )
    return _table(["Size with the least ξ", *(f"λ = {each:g}" for each in first.TRADEOFFS)], rows)


def _scores(runs: pd.DataFrame) -> str:
    formats = {"steps": "{:.1f}", "squares": "{:.2f}", "accuracy": "{:.3f}"}
    means = runs.groupby(["method", "size"])[list(formats)].mean()
    cells = [(size, column) for size in second.TRAINING_ROWS for column in formats]
    header = [
        f"{size}/{second.ROWS - size}: {column.replace('squares', 'squared error')}" for size, column in cells
    ]
    rows = (
        [method, *(formats[column].format(means.loc[(method, size), column]) for size, column in cells)]
        for method in runs["method"].unique()
    )
    return _table(["Method", *header], rows)


def _pls_ols_claims(runs: pd.DataFrame) -> str:
    def verdict(size: int, method: str, rivals: Sequence[str], measure: str) -> str:
        scores = runs[runs["size"] == size].pivot(index="run", columns="method", values=measure)
        merit = scores if measure == "accuracy" else -scores
        lead = merit[method] - merit[merit[list(rivals)].mean().idxmax()]
        if abs(lead.mean()) <= 2 * lead.sem():
            return "no clear difference"
        return "holds" if lead.mean() > 0 else "does not hold"

    rows = (
        [claim, *(verdict(size, *rest) for size in second.TRAINING_ROWS)]
        for claim, rest in PLS_OLS_CLAIMS.items()
    )
    return _table(
        ["The paper's claim", *(f"{size}/{second.ROWS - size}" for size in second.TRAINING_ROWS)], rows
    )
