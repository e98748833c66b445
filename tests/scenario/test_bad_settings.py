import math
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_env import ScenarioError, load_scenario
from cellular_dsa_env.scenario import CallSource, draw_network, parse_setting

SITES = [{"name": "1", "x_m": 0, "y_m": 0}, {"name": "Dock", "x_m": 900, "y_m": 0}]
DEGREES = [{"latitude": 54, "longitude": 1}]
MATRIX = [[80, 90], [90, 80]]
CROWD = {"radius_m": 100, "share": 0.6}


def load_and_draw(settings):
    scenario = load_scenario("grid4", **settings)
    CallSource(scenario, draw_network(scenario, 0), 0)


def assert_refused(message, **settings):
    with pytest.raises(ScenarioError, match=re.escape(message)) as error:
        load_and_draw(settings)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_chanels": 3}, "unknown key 'n_chanels'; did you mean 'n_channels'?"),
        ({"load": 3}, "did you mean 'load_erlangs'?"),
        ({"layout": 3}, "layout is a section"),
        ({"rows": 3, "layout": {"rows": 4}}, "layout.rows is given twice"),
        ({"load_erlangs": -1}, "load_erlangs: should be greater than or equal to 0, not -1"),
        ({"load_erlangs": math.nan}, "load_erlangs: should be a finite number"),
        ({"noise_dbm": -math.inf}, "radio.noise_dbm: should be a finite number"),
        ({"n_channels": 0}, "n_channels: should be greater than or equal to 1"),
        ({"n_channels": 2.5}, "n_channels: should be a valid integer"),
        ({"sectors": "LISTED"}, "sectors: should be a number or 'listed', not 'LISTED'"),
        ({"n_channels": True}, "n_channels: should be a number, not True"),
        ({"n_users": "many"}, "n_users: should be a valid integer"),
        ({"layout_seed": -1}, "layout_seed: should be greater than or equal to 0"),
        ({"frequency_ghz": 2600}, "radio.frequency_ghz: should be less than or equal to 300"),
        ({"model": "hata"}, "should be 'papers', 'winner-d1', 'winner-b3', 'uma', 'umi'"),
        ({"daily_profile": 3}, "traffic.daily_profile: should be a list"),
        ({"daily_profile": [1, -1]}, "traffic.daily_profile[1]: should be greater"),
        ({"hotspots": [{"radius": 5, "share": 1}]}, "did you mean 'radius_m'?"),
        ({"phases": [{"on": [0]}]}, "schedule.phases[0].hours is missing"),
        ({"sites": []}, "one or more rows"),
        ({"sites": [[1, 2, 3]]}, "row 1 must be a table or [x_m, y_m]"),
        ({"sites": [{"x_m": 1, "ym": 2}]}, "unknown key 'ym'; did you mean 'y_m'?"),
        ({"sites": [[144.97, -37.81], [144.95, -37.82]]}, "look like degrees"),
        ({"loss_matrix_db": [80, 90]}, "a row for each user and a column for each station"),
        ({"loss_matrix_db": [[80, 90], [80]]}, "cannot read a matrix"),
        ({"loss_matrix_db": "gone.npy"}, "cannot read a matrix"),
        ({"loss_matrix_db": [[80, math.nan]]}, "nan for user 0, station 1 is not a loss in dB"),
        ({"loss_matrix_db": pd.DataFrame({"user": [0], "A": [80]})}, "'user' is no station"),
        ({"function": "nowhere:loss"}, "cannot import 'nowhere:loss'"),
        ({"function": 3}, "give a Python function"),
        ({"function": lambda d, f: math.log10(d)}, "failed on an array of distances"),
        ({"function": lambda d, f: -np.log10(d)}, "must return a loss in dB, 0 or more"),
    ],
)
def test_a_bad_value_is_refused_in_one_line(settings, message):
    assert_refused(message, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hysteresis_db": 2}, "mobility.hysteresis_db has no effect while mobility.speed_kmh is"),
        ({"holding_cv": 2}, "traffic.holding_cv has no effect when traffic.holding is"),
        ({"line_of_sight": "never"}, "has no effect when propagation.model is 'papers'"),
        ({"sites": SITES, "rows": 3}, "layout.rows has no effect when layout.kind is 'sites'"),
        ({"users": [[0, 0]], "n_users": 5}, "n_users has no effect"),
        ({"trace": [(0, 0, 1)], "load_erlangs": 5}, "load_erlangs has no effect"),
        ({"shadowing_db": 0, "shadowing_correlation_m": 5}, "has no effect without"),
        ({"kind": "sites"}, "layout.kind 'sites' needs layout.sites"),
        ({"kind": "hex", "rows": 3, "wrap_around": True}, "layout.rows must be even"),
        ({"sites": DEGREES, "users": [[0, 0]]}, "must both be in metres or in degrees"),
        ({"sites": DEGREES, "users": [{"latitude": 1, "longitude": 54}]}, "km from the centre"),
        ({"admission_sinr_db": 1}, "must be at least radio.drop_sinr_db"),
        ({"model": "winner-d1", "frequency_ghz": 0.9}, "must be from 2 to 6 for 'winner-d1'"),
        ({"loss_matrix_db": MATRIX, "rows": 3}, "the layout has 2 users and 6 stations"),
        ({"loss_matrix_db": MATRIX, "speed_kmh": 5}, "give layout.sites and layout.users"),
        ({"loss_matrix_db": MATRIX, "users": [[0, 0], [50, 0]]}, "give layout.sites"),
        ({"loss_matrix_db": {"Dock": [80], "1": [90]}, "sites": SITES}, "in the same order"),
        ({"trace": [(0, 200, 1)]}, "names user 200, but the users are 0 to 199"),
        ({"daily_profile": [0, 0]}, "needs a value above 0"),
        ({"hotspots": [CROWD]}, "needs either station or centre_m"),
        ({"hotspots": [CROWD | {"station": 0}] * 2}, "add up to more than 1"),
        ({"hotspots": [CROWD | {"station": 0, "share": 1e-3}]}, "is less than one user"),
        ({"hotspots": [CROWD | {"centre_m": [9000, 0]}]}, "is outside the network's area"),
        ({"hotspots": [CROWD | {"station": 0}], "users": [[0, 0]]}, "has no user within"),
        ({"phases": [{"hours": 1, "on": [0], "off": [1]}]}, "takes on or off, not both"),
        ({"phases": [{"hours": 1, "on": [4]}]}, "there is no station 4: they are 0 to 3"),
        ({"sites": SITES, "phases": [{"hours": 1, "off": ["Doc"]}]}, "did you mean 'Dock'?"),
        ({"sites": SITES, "phases": [{"hours": 1, "off": [1]}]}, "by name, in quotes"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused_in_one_line(settings, message):
    assert_refused(message, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rows": 1000, "columns": 1000}, "1,000,000 stations are over the limit of 10,000"),
        ({"n_users": 10**9}, "less than or equal to 1000000"),
        ({"n_stations": 2000, "n_users": 10**6}, "links (n_users x stations) are over the limit"),
        ({"n_stations": 1000, "n_channels": 4096}, "stations x n_channels are over the limit"),
        ({"loss_matrix_db": np.broadcast_to(90.0, (10**6, 10**4))}, "links are over the limit"),
        ({"load_erlangs": 1000, "mean_holding_s": 1e-6}, "over a million calls a second"),
        (
            {"phases": [{"hours": 0.01}] * 2, "outages": [{"start_hours": 1e6, "stations": [0]}]},
            "over 10,000 phases",
        ),
    ],
)
def test_a_limit_is_refused_before_anything_large_is_allocated(settings, message):
    load_scenario("grid4")
    tracemalloc.start()
    try:
        assert_refused(message, **settings)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 1e6


def test_an_oversized_csv_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(500_000_001)
    assert_refused("more than the limit of 500 MB", sites=tmp_path / "huge.csv")
    assert_refused("more than the limit of 100 MB", trace=tmp_path / "huge.csv")


def test_unknown_presets_seeds_and_settings_without_a_value():
    with pytest.raises(ScenarioError, match="did you mean 'hex-city'"):
        load_scenario("hexcity")
    with pytest.raises(ScenarioError, match="the presets are grid4, "):
        load_scenario("missing.toml")
    with pytest.raises(ScenarioError, match="KEY=VALUE"):
        parse_setting("rows")
    with pytest.raises(ValueError, match="seed must be a whole number"):
        draw_network(load_scenario("grid4"), -1)
