import numpy as np
import pandas as pd
import pytest

from cellular_dsa_baselines.intervals import mean_interval
from cellular_dsa_baselines.papers.case_based import at_limit
from cellular_dsa_baselines.papers.claims import Between, Check, Claim
from cellular_dsa_baselines.papers.curves import Curve, agreement, chance_error, middle_range

RUNS = np.arange(1.0, 101)[:, None]  # 100 runs of one point, with a mean of 50.5 +- 5.7


def check(needed, of_one_run, runs=RUNS):
    curve = Curve("wolf", "bp", np.zeros(1), np.ones(1), runs, of_one_run)
    return Check("The value", lambda values: values[..., 0], [curve], needed)


@pytest.mark.parametrize(
    ("needed", "of_one_run", "of_the_mean"),
    [
        (Between(least=6), "agrees", "agrees"),
        (Between(least=7), "fits some runs", "agrees"),
        (Between(most=50), "fits some runs", "undecided"),
        (Between(most=5), "fits some runs", "differs"),
        (Between(most=4), "differs", "differs"),
        (53.0, "agrees", "agrees"),
        (70.0, "agrees", "differs"),
        (90.0, "fits some runs", "differs"),
        (99.0, "differs", "differs"),
    ],
)
def test_the_rule_for_verdicts(needed, of_one_run, of_the_mean):
    assert check(needed, True).verdict == of_one_run
    assert check(needed, False).verdict == of_the_mean


def test_a_statistic_that_some_draws_lack_decides_nothing():
    assert check(Between(least=0), True, np.array([[1], [np.nan]])).verdict == "undecided"


def test_a_claim_is_as_good_as_its_worst_check_under_both_readings():
    good, bad = check(Between(least=0), False), check(Between(most=0), False)
    assert Claim("", [good, bad]).verdict == "differs"
    assert Claim("", [good], as_written=[good]).verdict == "agrees"
    assert Claim("", [good], as_written=[bad]).verdict == "depends on the reading"


def test_agreement_is_worked_by_hand_without_the_papers_zeros():
    points = pd.DataFrame(
        {"paper": [1, 2, 8, 0], "ours": [1, 1, 0, 0], "low": [0.5, 0, 0, 0], "high": [1, 1, 9, 0]}
    )
    expected = {"points": 3, "median_error": np.log(2), "share_inside": 2 / 3}
    assert agreement(points) == pytest.approx(expected)


def test_the_bootstrap_of_a_mean_is_near_the_normal_theory():
    runs = np.random.default_rng(0).normal(10, size=(50, 1))
    curve, student = Curve("", "bp", np.zeros(1), np.ones(1), runs, False), mean_interval(runs.T)
    assert middle_range(curve.draws) == pytest.approx(np.array(student[1:3]), abs=0.03)
    # The median size of a difference of two normal draws is 0.954 standard errors.
    assert chance_error([curve]) == pytest.approx(0.954 * runs.std() / 50**0.5 / 10, rel=0.1)


def test_the_usable_load_is_where_dp_last_rises_through_its_limit():
    dp = np.array([[0.1, 0.2, 0.4, 0.8], [0.1, 0.9, 0.3, 0.7], [0.1, 0.2, 0.3, 0.4]]) / 100
    assert at_limit(dp, [2, 4, 6, 8]) == pytest.approx([6.5, 7, np.nan], nan_ok=True)
