from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softassay_models.ensemble.pool import Candidate
from softassay_models.ensemble.tradeoff import choose
from softassay_models.validation.held_out import contenders
from softassay_models.validation.splitting import plan
from tests.models.sensors import numeric, plant


def test_timed_rows_are_held_out_in_stretches():
    layout = plan(replace(plant(240), times=np.arange(240.0)))
    assert layout.folds.scheme == "time"
    assert (np.diff(layout.fold) >= 0).all()


def test_a_log_without_times_is_held_out_in_stretches_too():
    walks = np.random.default_rng(0).normal(size=(300, 5)).cumsum(axis=0)
    assert plan(numeric(walks[:, 1:], walks[:, 0])).folds.scheme == "row-order"


@pytest.mark.parametrize("by", ["target", "tag"])
def test_a_sorted_table_is_not_taken_for_a_log(by):
    samples = plant(200)
    order = np.argsort(samples.target if by == "target" else samples.values[:, 0])
    assert (
        plan(replace(samples, values=samples.values[order], target=samples.target[order])).folds.scheme
        == "shuffled"
    )


def test_a_group_stays_in_one_fold():
    groups = np.arange(60) % 12
    layout = plan(replace(plant(60), groups=groups))
    assert len(set(zip(groups, layout.fold, strict=True))) == layout.folds.units == 12


def test_one_run_sent_to_two_labs_is_one_unit():
    runs = np.random.default_rng(0).normal(size=(15, 6)).repeat(2, axis=0)
    runs[1::2, 0] += 0.01
    layout = plan(numeric(np.column_stack([runs, np.arange(30) % 2]), np.arange(30)))
    assert layout.unit.tolist() == np.arange(15).repeat(2).tolist()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 5)), min_size=1, max_size=8))
def test_every_lambda_chooses_a_contender(costs):
    candidates = [Candidate(float(rmse), complexity, ()) for rmse, complexity in costs]
    assert {choose(candidates, each) for each in np.linspace(0, 1, 11)} <= set(contenders(candidates))


def test_a_gap_does_not_hide_a_replicate():
    runs = np.random.default_rng(0).normal(size=(15, 8)).repeat(2, axis=0)
    runs[np.arange(30), np.arange(30) % 8] = np.nan
    assert plan(numeric(runs, np.arange(30))).unit.tolist() == np.arange(15).repeat(2).tolist()


def test_rows_are_no_replicates_for_having_the_same_gaps():
    values = np.random.default_rng(0).normal(size=(30, 8))
    values[:2] = [1.0, *[np.nan] * 7]
    values[1, 0] += 0.001
    assert plan(numeric(values, np.arange(30))).folds.units == 30


def test_a_dozen_scans_of_one_sample_are_one_unit():
    rng, sample = np.random.default_rng(0), np.arange(10).repeat(12)
    scans = rng.normal(size=(10, 6))[sample] + rng.normal(0, 0.01, (120, 6))
    assert plan(numeric(scans, rng.normal(size=10)[sample])).unit.tolist() == sample.tolist()


def test_replicates_stay_together_though_one_input_and_the_lab_differ():
    rng, runs = np.random.default_rng(0), np.arange(20).repeat(2)
    values = np.column_stack([rng.normal(size=(20, 4))[runs], rng.normal(size=40), np.arange(40) % 2])
    assert plan(numeric(values, np.arange(40))).unit.tolist() == runs.tolist()
