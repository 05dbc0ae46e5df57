"""The language of derived tags."""

import math

import numpy as np
import pytest

from softassay.errors import InvalidInputError
from softassay.signals.derived import evaluate
from softassay.signals.formulas import Term, parse_all

VALUES = {
    "CO": 12.0,
    "CO 2": 3.0,
    "kg/h": 8.0,
    "FIC-101.PV": 2.0,
    "Темп. топки": 840.0,
    "log": 5.0,
    "101": 7.0,
    "dead": math.nan,
    "mode": 1.0,
}
TAGS = dict.fromkeys(VALUES) | {"mode": ("Auto", "start up")}


def value_of(formula):
    term = parse_all({"half": "CO / 2", "peak": "max(CO)", "x": formula}, TAGS)["x"]
    return evaluate(term, {Term("tag", name=name): np.array(value) for name, value in VALUES.items()})


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("CO + 2 * CO 2 ^ 2", 30),
        ("-CO 2^2", -9),
        ("kg/h / FIC-101.PV", 4),
        ("`kg/h` - \"CO 2\" - [101] - 'CO'", -14),
        ("Темп. топки < 850", 1),
        ("800 <= Темп. топки < 830 OR not (CO = 12)", 0),
        ("log(CO) + log + 101", math.log(12) + 106),
        ("max(CO - 20, 0) + min(CO, 1e1, .5)", 0.5),
        ("mode == 'START UP' and mode <> auto", 1),
        ("half × 3 − 1", 17),
        ("CO > 5 or dead > 1", math.nan),
        ("dead ^ 0", math.nan),
        ("CO / (kg/h - 8) > 1", math.nan),
        ("sqrt(-CO)", math.nan),
    ],
)
def test_a_formula_gives_what_arithmetic_on_paper_gives(formula, expected):
    assert value_of(formula) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "character", "cause"),
    [
        ("CO + co", 6, "Did you mean 'CO'"),
        ("Темп. топки < ", 15, "at its end"),
        ("CO * (kg/h + 1", 6, "not closed"),
        ("CO > 0,5", 8, "a point"),
        ("CO 7", 4, "missing"),
        ("CO % 2", 4, "sign is unknown"),
        ("`CO + 1", 1, "quote"),
        ("__import__('os')", 1, "none of the functions"),
        ("CO.real", 3, "."),
        ("1 + max(CO)", 5, "whole formula"),
        ("peak + 1", 1, "whole window"),
        ("mode + 1", 1, "holds texts"),
        ("mode == 'off'", 9, "holds only"),
        ("since(CO > 1, 1000)", 1, "at most 336"),
        ("log(*CO)", 5, "misplaced"),
        ("()", 1, "missing"),
        ("1 + 1", 1, "no tag"),
        ("", 1, "at its end"),
        ("+".join(["CO"] * 150), 1, "more than 200"),
        ("(" * 300 + "CO" + ")" * 300, 1, "too long"),
        ("-" * 390 + "CO", 1, "more than 200"),
        ("CO" + " " * 1000, 1001, "1,000 characters"),
    ],
)
def test_an_error_names_its_place(formula, character, cause):
    with pytest.raises(InvalidInputError, match=cause) as caught:
        value_of(formula)
    assert (caught.value.code, caught.value.about["character"]) == ("bad_formula", character)
