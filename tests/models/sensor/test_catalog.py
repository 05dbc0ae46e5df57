import pytest

from softassay_models.errors import FitError
from softassay_models.sensor import catalog

OFFERED = [(name, task) for name, method in catalog.METHODS.items() for task in method.estimators]


@pytest.mark.parametrize(("method", "task"), OFFERED)
def test_the_options_are_the_estimators_parameters(method, task):
    parameters = catalog.build(method, task, {"lambda": 0.25, "preset": None}).get_params()
    assert set(parameters) - {"quick"} == {"preset", "tradeoff", *catalog.METHODS[method].options}
    assert (parameters["tradeoff"], parameters["preset"]) == (0.25, "default")


@pytest.mark.parametrize(
    ("method", "task", "options", "message"),
    [
        ("svm", "regression", {}, "Choose from: amlsen-lssvm, pls-ols"),
        ("amlsen-lssvm", "classification", {}, "Use the method 'pls-ols'"),
        (
            "pls-ols",
            "regression",
            {"lamda": 1},
            "no option 'lamda'. Its options are: preset, lambda, components",
        ),
        ("pls-ols", "regression", {"preset": ["best"]}, "Choose from: default, paper"),
        *[
            ("pls-ols", "regression", {"lambda": bad}, "between 0 and 1")
            for bad in (2, "1", True, float("nan"))
        ],
    ],
)
def test_a_bad_request_is_refused_with_the_choices(method, task, options, message):
    with pytest.raises(FitError, match=message):
        catalog.check(method, task, options)
