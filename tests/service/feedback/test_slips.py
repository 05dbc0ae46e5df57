import numpy as np
import pytest

from softassay.feedback.slips import why_unlikely
from softassay.schemas.assays import Assay, Comparison

DIOXIN = np.geomspace(0.01, 0.15, 40).tolist()
END_POINT = np.linspace(355, 375, 40).tolist()


def assay(value, estimate=None, reach=0.0, reported=None):
    bounds = estimate and {"value": estimate, "lower": estimate - reach, "upper": estimate + reach}
    beside = bounds and Comparison(basis="replayed", version=1, bias=0, good=True, **bounds)
    return Assay(start=None, end=None, received=0, value=value, reported=reported, estimate=beside)


@pytest.mark.parametrize(
    ("result", "known"),
    [
        (assay(43.0, 0.043, 0.02), DIOXIN),
        (assay(43.0), DIOXIN),
        (assay(0.43, 0.043, 0.02), DIOXIN),
        (assay(0.43, 0.043, 0.02), [*DIOXIN, 0.9]),
        (assay(0.0043, 0.043, 0.02), DIOXIN),
        (assay(0.0), DIOXIN),
        (assay(9999.0, 0.043, 0.02), DIOXIN),
        (assay(635.0, 365.0, 5), END_POINT),
        (assay(36.5), END_POINT),
        (assay(-80.0, -8.0, 2), [-12.0, -9.0, -3.0, 1.0]),
    ],
)
def test_a_slip_is_held(result, known):
    assert why_unlikely(result, known)


@pytest.mark.parametrize(
    ("result", "known"),
    [
        (assay(0.127, 0.043, 0.02), DIOXIN),
        (assay(0.3), DIOXIN),
        (assay(0.9, 0.7, 0.3), DIOXIN),
        (assay(0.007, 0.043, 0.02), DIOXIN),
        (assay(0.001, 0.043, 0.02, "<0.002"), DIOXIN),
        (assay(0.0, 0.043, 0.02), [0.0, *DIOXIN]),
        (assay(390.0, 365.0, 3), END_POINT),
    ],
)
def test_a_surprise_that_a_plant_can_give_is_not(result, known):
    assert why_unlikely(result, known) is None
