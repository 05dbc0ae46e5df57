from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error as rmse

from softassay_models import AMLSENRegressor
from softassay_models.amlsen.learned import fitting, thinning
from softassay_models.amlsen.learned.pool import Logarithm, Machine
from softassay_models.amlsen.learned.recipes import RECIPES

RNG = np.random.default_rng(0)
CENTRES, PROBES, NEW = RNG.normal(size=(200, 4)), RNG.normal(size=(1500, 4)), RNG.normal(size=(1000, 4))
ALL = np.arange(4)
SMOOTH = Machine(ALL, np.array([0.6, 0.6, 0.4, 0.001]), RNG.normal(size=200), ALL, np.ones(4), 3.0, None)


def estimates(machine, rows):
    outputs = rows[:, machine.linear] @ machine.slopes + machine.bias
    if len(machine.curved):
        scaled = (each[:, machine.curved] * machine.gains for each in (rows, CENTRES))
        outputs += (1 + cdist(*scaled, "sqeuclidean")) ** -0.5 @ machine.dual
    return np.exp(outputs) - machine.logarithm.shift if machine.logarithm else outputs


@pytest.mark.parametrize("move", [0.3, 0.05])
def test_a_thinned_machine_stays_within_its_bound_with_few_centres(move):
    thin = thinning.thin_machine(SMOOTH, CENTRES, PROBES, move)
    assert move / 2 < rmse(estimates(SMOOTH, PROBES), estimates(thin, PROBES)) <= move
    assert rmse(estimates(SMOOTH, NEW), estimates(thin, NEW)) < 1.3 * move
    assert np.count_nonzero(thin.dual) < 100
    assert thin.curved.tolist() == [0, 1, 2]


def test_the_bound_on_a_logarithm_is_in_the_targets_unit():
    logged = replace(SMOOTH, dual=SMOOTH.dual / 20, slopes=np.zeros(4), logarithm=Logarithm(1.0, 50.0))
    thin = thinning.thin_machine(logged, CENTRES, PROBES, 0.03)
    assert rmse(estimates(logged, NEW), estimates(thin, NEW)) == pytest.approx(0.03, rel=0.3)


def test_a_rough_function_keeps_every_centre():
    rough = replace(SMOOTH, gains=np.full(4, 5.0))
    assert thinning.thin_machine(rough, CENTRES, PROBES, 0.001) is rough


def test_a_function_that_is_all_but_flat_keeps_no_term():
    thin = thinning.thin_machine(SMOOTH, CENTRES, PROBES, 100.0)
    assert_allclose(estimates(thin, NEW), estimates(SMOOTH, PROBES).mean())


def test_the_default_fit_gives_up_most_centres_and_hardly_any_accuracy(monkeypatch):
    inputs, target = make_friedman1(1400, 7, noise=1.0, random_state=0)
    monkeypatch.setattr(fitting, "RECIPES", RECIPES[2:5])
    monkeypatch.setattr(thinning, "_FEW_CENTRES", 50)
    monkeypatch.setattr(thinning, "_MANY_CENTRES", 100)
    wholes = []
    monkeypatch.setattr(
        fitting, "thin", lambda pool, errors: wholes.append(pool) or thinning.thin(pool, errors)
    )
    model = AMLSENRegressor().fit(inputs[:150], target[:150])
    whole, thin = wholes[0].predictor(0).predict(inputs[150:]), model.predict(inputs[150:])
    assert max(np.count_nonzero(machine.dual) for machine in model.pool_.machines[:2]) < 100
    assert rmse(target[150:], thin) < 1.03 * rmse(target[150:], whole)
    assert_allclose(model.predict(inputs[150:151]), thin[:1])
