import numpy as np

from softassay_models.amlsen.learned.gross_errors import suspect, unexplained

TARGET = np.r_[0.0, 100:120, 1100]


def test_a_zero_and_a_lost_decimal_point_are_suspect():
    assert TARGET[suspect(TARGET)].tolist() == [0, 1100]


def test_skewed_concentrations_and_rare_detections_are_not():
    assert not suspect(np.exp(np.random.default_rng(0).normal(0, 1.5, 300))).any()
    assert not suspect(np.r_[np.zeros(40), 3.0, 50.0]).any()


def test_a_suspect_that_some_model_foresaw_is_explained():
    estimates = np.full((len(TARGET), 2), 110.0)
    estimates[-1, 1] = 800
    assert TARGET[unexplained(TARGET, estimates)].tolist() == [0]
