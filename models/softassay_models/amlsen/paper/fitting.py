"""The published method: a KP × RP grid of Gaussian LSSVMs on z-scores, selected on leave-one-out errors."""

import numpy as np

from softassay_models.amlsen.layers import SubModel, fuse_kernels, fuse_penalties
from softassay_models.amlsen.paper.lssvm import fit_path
from softassay_models.amlsen.paper.pool import PaperPool
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.kernels import rbf, squared_distances
from softassay_models.numerics.scaling import Scaler
from softassay_models.numerics.threads import one_blas_thread, run_all

MAX_ROWS = 5000
WIDTHS = (0.1, 1, 100, 1000, 2000, 4000, 6000, 8000, 10000, 20000, 40000, 60000, 80000, 160000)
PENALTIES = (0.1, 1, 6, 12, 25, 50, 100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 51200, 102400)


def fit_paper(
    inputs: Matrix, target: Vector, groups: Indices | None, widths: Vector, penalties: Vector
) -> PaperPool:
    """Run the paper's first three modules."""
    scaler, target_scaler = Scaler.fit(inputs), Scaler.fit(target[:, None])
    centres, scores = scaler.transform(inputs), target_scaler.transform(target[:, None])[:, 0]
    with one_blas_thread():  # BLAS threads, once woken, spin for a while on the cores that the kernels need
        squared = squared_distances(centres, centres)
    np.fill_diagonal(squared, 0.0)

    def fit_kernel(width: float) -> tuple[SubModel, Vector, float]:
        path = fit_path(lambda rows: rbf(squared[rows], width), scores, penalties, groups)
        model = fuse_penalties(path.held_out_errors)
        return model, path.coefficients @ model.weights, float(path.biases @ model.weights)

    models, coefficients, biases = zip(
        *run_all(fit_kernel, widths.tolist(), 1 if len(inputs) < 120 else 4), strict=True
    )
    unit = float(target_scaler.spread[0])
    names = [f"KP {width:g}" for width in widths]
    details = [{"kernel": "rbf", "width": width} for width in widths.tolist()]
    return PaperPool(
        fuse_kernels(models, names, details, penalties, unit),
        scaler,
        centres,
        widths,
        unit * np.array(coefficients),
        unit * np.array(biases) + target_scaler.mean,
        0.0 if target.min() >= 0 else None,
        "leave-one-out" if groups is None else "leave-one-group-out",
    )
