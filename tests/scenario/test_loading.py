"""Scenario files and overrides."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

from cellular_dsa_env import PRESETS, ScenarioError, load_scenario
from cellular_dsa_env.scenario import parse_setting
from strategies import scenarios

DATA = Path(__file__).parent / "data"


def test_an_override_may_be_written_in_three_ways_and_leaves_the_rest():
    scenario = load_scenario("grid49", rows=3)
    assert scenario == load_scenario("grid49", **{"layout.rows": np.int64(3)})
    assert scenario == load_scenario("grid49", layout={"rows": 3})
    assert scenario == load_scenario("grid49").with_changes(rows=3)
    assert scenario.n_stations == 21
    assert scenario != load_scenario("grid49")


@pytest.mark.parametrize(
    ("text", "value"),
    [("a=3", 3), ("a = 2.5", 2.5), ("a=hex", "hex"), ("a=true", True), ("a=[1, 2]", [1, 2])],
)
def test_a_setting_on_the_command_line_is_toml_or_text(text, value):
    assert parse_setting(text) == ("a", value)


def test_paths_are_relative_to_the_file_that_holds_them(write):
    write("base/sites.csv", "x_m,y_m\n0,0\n900,0\n")
    write("base/town.toml", 'extends = "grid49"\n[layout]\nsites = "sites.csv"\n')
    text = '\ufeffextends = "../base/town.toml"\r\nload_erlangs = 7\r\n'
    scenario = load_scenario(write("study/busy.toml", text))
    assert (scenario.name, scenario.n_stations, scenario.n_channels) == ("busy", 2, 36)
    assert scenario.load_erlangs == 7


def test_a_scenario_keeps_what_it_read_and_its_fingerprint_follows_the_contents(write):
    path = write("sites.csv", "x_m,y_m\n0,0\n900,0\n")
    scenario = load_scenario("grid4", sites=path)
    write("sites.csv", "x_m,y_m\n0,0\n901,0\n")
    assert load_scenario("grid4", sites=path).fingerprint() != scenario.fingerprint()
    path.unlink()
    copy = pickle.loads(pickle.dumps(scenario)).with_changes(load_erlangs=1)
    assert copy.layout.sites.coordinates.tolist() == [[0, 0], [900, 0]]


def assert_loads_back_equal(scenario, folder):
    path = folder / "printed.toml"
    path.write_text(scenario.to_toml(), encoding="utf-8")
    loaded = load_scenario(path)
    assert (loaded, loaded.to_toml()) == (scenario, scenario.to_toml())
    assert hash(loaded) == hash(scenario)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_printed_preset_loads_back_equal(preset, tmp_path):
    assert_loads_back_equal(load_scenario(preset), tmp_path)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(scenarios())
def test_a_printed_scenario_loads_back_equal(tmp_path_factory, scenario):
    assert_loads_back_equal(scenario, tmp_path_factory.getbasetemp())


def test_printed_data_loads_back_equal(write, tmp_path):
    np.save(tmp_path / "large.npy", np.full((8000, 4), 90.1))
    named = write("loss.csv", "user,North 1,Süd\n0,80.1,inf\n")
    for matrix in (tmp_path / "large.npy", named, [[80.1, 90]]):
        assert_loads_back_equal(load_scenario("grid4", loss_matrix_db=matrix), tmp_path)


def test_a_stored_file_of_format_version_1_still_means_the_same():
    scenario = load_scenario(DATA / "version1.toml")
    assert scenario == load_scenario(
        "grid4",
        name="stored",
        description="",
        sites=[
            {"name": "Hill", "latitude": 54.48, "longitude": -0.62},
            {"name": "Dock", "latitude": 54.49, "longitude": -0.6},
        ],
        user_placement="uniform",
        n_users=200,
        layout_seed=3,
        propagation={"model": "uma", "shadowing_correlation_m": 50},
        traffic={"holding": "gamma", "holding_cv": 0.5, "daily_profile": [1, 3]},
        hotspots=[{"station": "Dock", "radius_m": 200, "share": 0.25}],
        speed_kmh=30,
        phases=[{"hours": 6, "off": ["Hill"]}, {"hours": 18}],
        outages=[{"start_hours": 12, "hours": 1, "stations": [1], "calls": "hand-over"}],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file holds no settings"),
        ("rows = ", "Invalid value"),
        ("format_version = 4", "a newer file needs a newer cellular-dsa-env"),
        ('extends = "bad.toml"', "extends itself"),
        ('extends = "grid48"', "did you mean 'grid4"),
        ("extends = 49", "a preset's name or a file's path"),
        ('extend = "grid49"', "did you mean 'extends'?"),
        ("[layuot]\nrows = 3", "did you mean 'layout'?"),
        ("[layout]\nrow = 3", "did you mean 'layout.rows'?"),
        ("[layout]\nn_channels = 3", "n_channels belongs above the first section"),
        ("[radio]\nspeed_kmh = 3", "speed_kmh belongs in [mobility]"),
        ('[layout]\nsites = "gone.csv"', "gone.csv: No such file"),
        ('[layout]\nsites = "."', "cannot read"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(write, text, message):
    with pytest.raises(ScenarioError, match=re.escape(message)) as error:
        load_scenario(write("bad.toml", text))
    assert "bad.toml" in str(error.value)
