import math

import numpy as np
import pytest

from cellular_dsa_baselines.papers.claims import Between, Printed
from cellular_dsa_baselines.papers.experiments import OTHER_PHASES
from cellular_dsa_baselines.papers.measures import Measured, at_crossing, mean_of, of_mean_curves

OURS = Measured(0.81, 0.80, 0.82, single_low=0.70, single_high=0.90)


@pytest.mark.parametrize(
    ("paper", "verdict"),
    [
        (Printed(0.81), "agrees"),
        (Printed(0.824), "agrees"),
        (Printed(0.826), "fits one run"),
        (Printed(0.71), "fits one run"),
        (Printed(0.71, of_one_run=False), "differs"),
        (Printed(0.94), "differs"),
        (Between(least=0.79), "agrees"),
        (Between(0.5, 0.815), "undecided"),
        (Between(most=0.80), "differs"),
        (Between(least=0.82), "differs"),
    ],
)
def test_the_rule_for_verdicts(paper, verdict):
    assert paper.verdict(OURS) == verdict
    assert paper.verdict(Measured(0.81, math.nan, math.nan)) == "undecided"


def test_a_crossing_is_the_last_one_and_exact_for_a_power_law():
    loads = np.array([2.0, 4.0, 8.0, 16.0])
    curves = np.array([(loads / 10) ** 2, [0.5, 2, 0.5, 2], loads / 100])
    assert at_crossing(curves, 1.0, loads) == pytest.approx([10, 8 * 2**0.5, np.nan], nan_ok=True)


def test_the_bootstrap_of_a_plain_mean_is_near_students_interval():
    values = np.random.default_rng(0).normal(size=50)
    resampled = of_mean_curves(lambda mean: mean, values)
    assert resampled[:3] == pytest.approx(mean_of(values)[:3], abs=0.03)


def test_other_phases_keep_the_papers_sequence():
    phases = OTHER_PHASES["middle row; outer rows"].scenario().schedule.phases
    numbers = {(3, 4, 5): 1, (0, 1, 2, 6, 7, 8): 2, None: 3}
    assert "".join(str(numbers[phase.on]) for phase in phases) == "123231213123231213"
