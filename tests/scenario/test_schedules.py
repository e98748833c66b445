import math

import numpy as np
import pytest

from cellular_dsa_env import load_scenario
from cellular_dsa_env.scenario import Fate, Timetable

SYMBOLS = {Fate.FINISH: "f", Fate.HAND_OVER: "h", Fate.DROP: "d"}


def phases(limit, preset="grid4", **settings):
    """Each phase's start in hours, and a letter for each station: its calls' fate, or + for on."""
    timetable = Timetable(load_scenario(preset, **settings))
    described = []
    for index in range(limit):
        phase = timetable.phase(index)
        states = zip(timetable.patterns[phase.pattern], phase.fate, strict=True)
        letters = "".join("+" if on else SYMBOLS[fate] for on, fate in states)
        described.append((round(phase.start_s / 3600, 6), letters))
        if phase.end_s == math.inf:
            break
    return described


TWO_PHASES = [{"hours": 1, "on": [0]}, {"hours": 2, "off": [0], "calls": "hand-over"}]


def test_without_a_schedule_all_stations_stay_on():
    assert phases(5) == [(0, "++++")]


def test_phases_repeat_or_the_last_one_holds():
    assert phases(4, phases=TWO_PHASES) == [(0, "+fff"), (1, "h+++"), (3, "+fff"), (4, "h+++")]
    assert phases(4, phases=TWO_PHASES, repeat=False) == [(0, "+fff"), (1, "h+++")]


def test_outages_cut_across_phases_and_the_harsher_fate_holds():
    outages = [
        {"start_hours": 0.5, "hours": 1, "stations": [0, 1]},
        {"start_hours": 3.5, "stations": [0], "calls": "finish"},
    ]
    assert phases(8, phases=TWO_PHASES, outages=outages) == [
        *((0, "+fff"), (0.5, "ddff"), (1, "dd++"), (1.5, "h+++")),
        *((3, "+fff"), (3.5, "ffff"), (4, "h+++"), (6, "ffff")),
    ]


def test_rounding_leaves_no_sliver_between_outages_that_meet():
    outages = [
        {"start_hours": 0.1, "hours": 0.7, "stations": [0]},
        {"start_hours": 0.8, "stations": [0]},
    ]
    assert phases(9, outages=outages) == [(0, "++++"), (0.1, "d+++"), (0.8, "d+++")]


def test_stations_may_be_given_by_name():
    sites = [{"name": name, "x_m": x_m, "y_m": 0} for name, x_m in (("Hill", 0), ("Dock", 900))]
    assert phases(1, sites=sites, phases=[{"hours": 1, "off": ["Dock"]}]) == [(0, "+f")]


def test_the_case_based_papers_sequence_repeats_after_90_hours():
    number = {"+f+fff+f+": "1", "+f+f+f+f+": "2", "+++++++++": "3"}
    starts, states = zip(*phases(36, "grid9-dynamic"), strict=True)
    assert "".join(number[state] for state in states) == 2 * "123231213123231213"
    assert np.array_equal(starts, 5 * np.arange(36))
    assert len(Timetable(load_scenario("grid9-dynamic")).patterns) == 3


def test_no_phase_follows_one_that_never_ends():
    with pytest.raises(IndexError):
        Timetable(load_scenario("grid4")).phase(1)


@pytest.mark.parametrize("layout", [{"rows": 7}, {"n_stations": 30}])
def test_phases_are_not_inherited_by_another_layout(layout):
    with pytest.raises(ValueError, match="stations of a 5 x 5 grid"):
        load_scenario("daily-cycle", **layout)
    assert load_scenario("daily-cycle", **layout, phases=[]).n_stations >= 30
    assert load_scenario("daily-cycle", rows=5, spacing_m=900).schedule.phases
