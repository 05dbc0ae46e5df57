import numpy as np
import pytest

from softassay.errors import InvalidInputError
from softassay.samples.training_set.building import build_scoring_set, build_training_set
from softassay.schemas.training_set import Selection
from softassay.signals.records import TagRhythm, Window
from softassay.signals.values import NO_CODES, UNSEEN, InputReader
from softassay_models.samples import Tag

ROWS = 40
RNG = np.random.default_rng(0)
T, O2 = RNG.normal(900, 30, ROWS).round(2), RNG.normal(8, 1, ROWS).round(3)
DXN = np.exp(RNG.normal(-2, 0.7, ROWS)).round(5)


@pytest.fixture
def build(table):
    def run(extra=None, **selection):
        cells = {"T": T, "O2": O2, "dxn": DXN} | (extra or {})
        return build_training_set(table(cells), Selection(**{"target": "dxn"} | selection))

    return run


def codes(preparation):
    return {each.column: each.code for each in preparation.left_out}


def test_categories_gaps_and_rows_without_a_target(table):
    cells = {"*": [1.5, None, 3.5, 4.5], "line": ["b", "a", None, "c"], "y": [1.0, 7.0, 3.0, None]}
    samples, preparation = build_training_set(table(cells), Selection(target="y"))
    assert samples.tags == (Tag("*"), Tag("line", categories=("a", "b")))
    np.testing.assert_array_equal(samples.values, [[1.5, 1], [np.nan, 0], [3.5, np.nan]])
    assert samples.target.tolist() == [1, 7, 3]
    assert (preparation.rows_used, preparation.rows_skipped) == (3, 1)


@pytest.mark.parametrize(
    ("name", "cells", "code"),
    [
        ("flat", 0.3 + RNG.integers(0, 3, ROWS) * 1e-15, "constant"),
        ("one text", ["a"] * ROWS, "constant"),
        ("blank", np.full(ROWS, np.nan), "empty"),
        ("rare", np.where(np.arange(ROWS) < 5, T, np.nan), "gaps"),
        ("n", np.arange(ROWS) + 1, "id"),
        ("shuffled", RNG.permutation(ROWS), "id"),
        ("SampleID", RNG.choice(10**6, ROWS), "id"),
        ("Lab No.", np.cumsum(RNG.integers(2, 30, ROWS)), "id"),
        ("label", [f"S-{row}" for row in range(ROWS)], "id"),
        ("same", DXN, "target_copy"),
        ("pg", DXN * 1000 + 3, "target_copy"),
        ("rounded", (DXN / 1.07).round(3), "target_copy"),
        ("three digits", np.array([float(f"{value * 13:.3g}") for value in DXN]), "target_copy"),
        ("log", np.log10(DXN).round(3), "target_copy"),
        ("log1p", np.log1p(DXN), "target_copy"),
        ("exp", np.exp(DXN * 5), "target_copy"),
    ],
)
def test_useless_and_leaking_columns_are_left_out_and_reported(build, name, cells, code):
    samples, preparation = build({name: cells})
    assert [tag.name for tag in samples.tags] == ["T", "O2"]
    assert codes(preparation) == {name: code}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("catalyst age", np.cumsum(RNG.integers(1, 30, ROWS))),
        ("fouling", np.linspace(0.1, 0.9, ROWS)),
        ("analyser", (DXN * (1 + RNG.normal(0, 0.003, ROWS))).round(5)),
        ("ID fan speed", RNG.choice(900, ROWS, replace=False)),
        ("NO", RNG.choice(400, ROWS, replace=False)),
        ("acid", RNG.choice(400, ROWS, replace=False)),
    ],
)
def test_a_real_tag_that_trends_or_predicts_well_stays(build, name, cells):
    assert codes(build({name: cells})[1]) == {}


def test_features_overrides_the_leak_checks(build):
    samples, _ = build({"n": np.arange(ROWS), "pg": DXN * 1000}, features=["n", "pg"])
    assert [tag.name for tag in samples.tags] == ["n", "pg"]


def test_times_order_the_rows_and_are_no_input(build, at):
    samples, preparation = build({"when": at(*range(ROWS, 0, -1))})
    assert codes(preparation) == {"when": "time"}
    np.testing.assert_array_equal(samples.target, DXN[::-1])
    assert samples.times[0] == at(1)[0].timestamp()


def test_only_process_tags_of_an_aligned_dataset_are_inputs(table):
    window = Window(length="6h", max_hold="3m", min_coverage=0.5, tags={"T": TagRhythm(hold="3m")})
    aligned = table({"T": T, "coverage": O2, "dxn": DXN})
    assert build_training_set(aligned, Selection(target="dxn"), window)[0].tags == (Tag("T"),)
    with pytest.raises(InvalidInputError, match="not a tag of the process log"):
        build_training_set(aligned, Selection(target="dxn", features=["coverage"]), window)


@pytest.mark.parametrize(
    ("cells", "task", "labels"),
    [
        (["b", "a"], None, ("a", "b")),
        ([2, 1], "classification", (1, 2)),
        ([1, 0.5], "classification", (0.5, 1.0)),
    ],
)
def test_labels_come_back_as_given(build, cells, task, labels):
    samples, preparation = build({"dxn": cells * (ROWS // 2), "code": [7, 9] * (ROWS // 2)}, task=task)
    assert repr(samples.labels) == repr(labels)
    assert samples.target[:2].tolist() == [1, 0]
    assert codes(preparation) == {"code": "target_copy"}


def test_a_limit_makes_over_and_under(build):
    limit = np.sort(DXN)[20]
    samples, preparation = build({"pg": DXN * 1000}, task="classification", limit=limit)
    assert [samples.labels[int(row)] for row in samples.target] == [
        "over" if y > limit else "under" for y in DXN
    ]
    assert codes(preparation) == {"pg": "target_copy"}


def test_a_named_group_is_used_and_a_row_without_one_stands_alone(build):
    samples, preparation = build({"run": ["a", "b"] * (ROWS // 2 - 1) + [None, None]}, group="run")
    assert np.bincount(samples.groups).tolist() == [19, 19, 1, 1]
    assert codes(preparation) == {"run": "group"}


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"target": "DXN"}, "Did you mean 'dxn'"),
        ({"exclude": ["zzz"]}, "It has 'T', 'O2'"),
        ({"features": ["dxn"]}, "is the target"),
        ({"features": []}, "No input is chosen"),
        ({"exclude": ["T", "O2"]}, "No column is left"),
        ({"task": "classification"}, "Give `limit`"),
        ({"task": "classification", "limit": 99}, "all 'under'"),
    ],
)
def test_refusals_name_the_cause(build, selection, message):
    with pytest.raises(InvalidInputError, match=message):
        build(**selection)


def test_another_table_is_encoded_by_the_stored_tags_and_labels(table):
    tags = [Tag("line", categories=("1", "2", "x")), Tag("T")]
    other = table({"T": [5.0, 6.0], "line": [2, 3], "y": [7, 1]})
    reader = InputReader(tags, [NO_CODES] * len(tags))
    samples = build_scoring_set(other, Selection(target="y"), reader, (1, 4, 7), None)
    np.testing.assert_array_equal(samples.values, [[1, 5], [UNSEEN, 6]])
    assert samples.target.tolist() == [2, 0]
    with pytest.raises(InvalidInputError, match="holds '7'"):
        build_scoring_set(other, Selection(target="y"), reader, (1, 4), None)
