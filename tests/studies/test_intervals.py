import numpy as np
import pytest
from scipy import stats

from cellular_dsa_baselines import compare
from cellular_dsa_baselines.intervals import (
    difference_interval,
    mean_interval,
    over_copies,
    ratio_interval,
    share_interval,
)
from cellular_dsa_env import load_scenario


def coverage(estimate, truth):
    return np.mean((estimate.low <= truth) & (truth <= estimate.high))


def test_intervals_cover_erlang_b_in_95_of_100_studies():
    cell = load_scenario("grid4", rows=1, columns=1, n_users=5, n_channels=20, noise_dbm=-300)
    runs = compare(
        cell, "random", loads=15.249, seeds=1000, hours=3, warmup_hours=0.25, workers=1
    ).runs
    blocking, offered = (runs[name].to_numpy().reshape(200, 5) for name in ("blocking", "offered"))

    assert 0.91 <= coverage(share_interval(blocking, offered), 0.05) <= 0.99
    # Blocked calls come in bursts, so an interval that took them as independent would not do.
    margin = 1.96 * np.sqrt(0.05 * 0.95 / offered.sum(axis=1))
    assert np.mean(abs(blocking.mean(axis=1) - 0.05) <= margin) < 0.75


@pytest.mark.parametrize("seeds", [2, 5, 50])
@pytest.mark.parametrize("share", [1e-5, 1e-3, 0.05, 0.99])
def test_shares_are_covered_however_rare_and_uneven(share, seeds):
    rng = np.random.default_rng(0)
    by_layout = rng.beta(2000 * share + 20, (2000 * share + 20) * (1 / share - 1), (2000, seeds))
    estimate = share_interval(rng.binomial(1000, by_layout) / 1000, 1000)

    assert coverage(estimate, share) >= 0.93
    assert np.all((estimate.low >= 0) & (estimate.low < estimate.high) & (estimate.high <= 1))


def test_no_events_give_the_exact_binomial_bound():
    estimate = share_interval(np.zeros(1000), 100)
    assert estimate.low == 0
    assert estimate.high == pytest.approx(1 - 0.025 ** (1 / 100_000), rel=0.01)
    assert share_interval(np.ones(1000), 100).low == pytest.approx(1 - estimate.high)
    assert difference_interval(np.zeros(1000), 100)[1:3] == (-estimate.high, estimate.high)


def test_the_mean_interval_is_students_and_skips_missing_runs():
    values = [3.0, 1.0, 4.0, 1.5]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval([*values, np.nan])[1:3] == pytest.approx(tuple(expected))


def test_one_seed_has_no_interval():
    for estimate in (mean_interval([1.0]), share_interval([0.0], 9), ratio_interval([2.0], [1.0])):
        assert np.isnan(estimate.high)


def test_paired_ratios_are_covered_and_gain_from_the_pairing():
    rng = np.random.default_rng(0)
    layouts = rng.normal(100, 15, (2000, 8))
    estimate = ratio_interval(*(k * layouts + rng.normal(0, 2, layouts.shape) for k in (1.5, 1)))
    assert 0.93 <= coverage(estimate, 1.5) <= 0.97
    assert np.median(estimate.high - estimate.low) < 0.07


@pytest.mark.parametrize(("n_copies", "n_seeds"), [(2, 10), (3, 3), (5, 24)])
@pytest.mark.parametrize("spreads", [(1, 0.1, 0.1), (0.1, 1, 0.1), (0.1, 0.1, 1), (1, 1, 1)])
def test_intervals_cover_training_seeds_as_well_as_layouts(n_copies, n_seeds, spreads):
    rng = np.random.default_rng(0)
    of_training, of_layout, of_run = spreads

    def draw(layouts):
        copies = rng.normal(0, of_training, (3000, n_copies, 1))
        return over_copies(layouts + copies + rng.normal(0, of_run, (3000, n_copies, n_seeds)))

    layouts = 20 + rng.normal(0, of_layout, (3000, 1, n_seeds))
    (first, training), (second, other) = draw(layouts), draw(layouts)
    estimates = [
        (20, mean_interval(first, training)),
        (0.2, share_interval(first / 100, np.full_like(first, 1e9), training / 100)),
        (0, mean_interval(first - second, np.hypot(training, other))),
        (1, ratio_interval(first, second, (training, other))),
    ]
    for truth, estimate in estimates:
        assert np.mean((estimate.low <= truth) & (truth <= estimate.high)) > 0.93
    assert np.median(training) < 13 * np.hypot(of_training, of_run) / np.sqrt(n_copies)
