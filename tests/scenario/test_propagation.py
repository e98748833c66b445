import pickle

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_env import load_scenario
from cellular_dsa_env.generation import links
from cellular_dsa_env.scenario import draw_network

LINK_BUDGET_DB = 123  # 23 dBm over -100 dBm of noise


def drawn_loss_db(scenario, seed=0):
    return LINK_BUDGET_DB - 10 * np.log10(draw_network(scenario, seed).snr.astype(float))


def loss_db_at(distances_m, **settings):
    users = [[distance_m, 0] for distance_m in distances_m]
    return drawn_loss_db(load_scenario("grid4", sites=[[0, 0]], users=users, **settings))[:, 0]


def test_the_papers_path_loss_holds_from_10_m():
    loss_db = loss_db_at([1000, 2000, 10, 0], shadowing_db=0)
    np.testing.assert_allclose(loss_db, [103.02, 109.49, 60.02, 60.02], atol=0.005)


@pytest.mark.parametrize(
    ("line_of_sight", "expected_db"),
    [
        ("always", [72.938, 86.236, 109.725, 137.679]),
        ("never", [82.513, 106.136, 144.764, 172.075]),
    ],
)
def test_uma_gives_the_values_that_ns3_tests_for(line_of_sight, expected_db):
    settings = {"model": "uma", "line_of_sight": line_of_sight, "frequency_ghz": 5}
    loss_db = loss_db_at([10, 100, 1000, 5000], shadowing_db=0, **settings)
    np.testing.assert_allclose(loss_db, expected_db, atol=0.002)


@pytest.mark.parametrize(
    ("model", "line_of_sight", "heights_m", "distance_m", "expected_db"),
    [
        # At 2.6 GHz, log(f / 5) = -0.28400. The breakpoint is at 1,664 m for these heights.
        ("winner-d1", "always", (32, 1.5), 1000, 64.5 + 44.2 - 5.680),
        ("winner-d1", "always", (32, 1.5), 1660, 69.232 + 44.2 - 5.680),
        ("winner-d1", "always", (32, 1.5), 1670, 128.909 + 10.5 - 27.845 - 3.258 - 0.426),
        ("winner-d1", "always", (10, 10), 10_000, 160 + 10.5 - 18.5 - 18.5 - 0.426),
        ("winner-d1", "never", (32, 1.5), 1000, 75.3 + 55.4 - 0.91 - 6.049),
        ("winner-d1", "never", (45, 3.5), 10_000, 100.4 + 55.4 - 5.2 - 1.8 - 6.049),
        # The slant distance is 1,000.45 m, the breakpoint 7,280 m, and 20 log f = 8.299.
        ("uma", "always", (36, 6), 1000, 28 + 66.004 + 8.299),
        ("uma", "never", (36, 6), 1000, 13.54 + 117.248 + 8.299 - 2.7),
    ],
)
def test_losses_worked_by_hand(model, line_of_sight, heights_m, distance_m, expected_db):
    propagation = {"model": model, "line_of_sight": line_of_sight, "shadowing_db": 0}
    propagation["station_height_m"], propagation["user_height_m"] = heights_m
    loss_db = loss_db_at([distance_m], propagation=propagation)
    assert loss_db == pytest.approx([expected_db], abs=0.003)


@pytest.mark.parametrize(
    ("settings", "distance_m", "spread_db"),
    [
        ({}, 3000, 4),
        ({"shadowing_db": 7}, 3000, 7),
        ({"model": "winner-d1", "line_of_sight": "always"}, 1000, 4),
        ({"model": "winner-d1", "line_of_sight": "always"}, 3000, 6),
        ({"model": "winner-d1", "line_of_sight": "never"}, 1000, 8),
        ({"model": "uma", "line_of_sight": "always"}, 300, 4),
        ({"model": "uma", "line_of_sight": "never"}, 300, 6),
    ],
)
def test_shadowing_has_the_models_spread_about_the_median(settings, distance_m, spread_db):
    median_db = loss_db_at([distance_m], **settings | {"shadowing_db": 0})
    shadowing_db = loss_db_at([distance_m] * 4000, **settings) - median_db
    assert shadowing_db.mean() == pytest.approx(0, abs=0.4)
    assert shadowing_db.std() == pytest.approx(spread_db, rel=0.04)


@pytest.mark.parametrize(
    ("model", "distance_m", "chance"),
    [("winner-d1", 1000, 0.368), ("uma", 15, 1), ("uma", 100, 0.18 + 0.82 * 0.2045)],
)
@pytest.mark.parametrize("correlation_m", [0, 5])
def test_line_of_sight_is_as_likely_as_the_model_says(model, distance_m, chance, correlation_m):
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = distance_m * np.column_stack([np.cos(angles), np.sin(angles)])
    scenario = load_scenario("grid4", sites=[[0, 0]], users=ring, model=model, shadowing_db=0)
    clear_db = drawn_loss_db(scenario.with_changes(line_of_sight="always"))
    scenario = scenario.with_changes(shadowing_correlation_m=correlation_m)
    is_clear = [np.isclose(drawn_loss_db(scenario, seed), clear_db) for seed in range(30)]
    assert np.mean(is_clear) == pytest.approx(chance, abs=0.025)


def shadowing_maps_db(users, **settings):
    """One row for each user, and one column for each of many independent maps."""
    scenario = load_scenario("grid49", users=users, **settings)
    median_db = drawn_loss_db(scenario.with_changes(shadowing_db=0))
    return np.hstack([drawn_loss_db(scenario, seed) - median_db for seed in range(60)])


@pytest.mark.parametrize("heading", [(1, 0), (0.6, 0.8)])
def test_correlated_shadowing_decays_exponentially_with_distance(heading):
    distances_m = np.array([0, 10, 50, 100, 200, 1000])
    maps_db = shadowing_maps_db(500 + np.outer(distances_m, heading), shadowing_correlation_m=100)
    np.testing.assert_allclose(np.corrcoef(maps_db)[0], np.exp(-distances_m / 100), atol=0.05)
    np.testing.assert_allclose(maps_db.std(axis=1), 4, rtol=0.05)
    np.testing.assert_allclose(maps_db.mean(axis=1), 0, atol=0.25)
    assert np.mean(np.abs(maps_db) > 8) == pytest.approx(0.0455, abs=0.01)  # two sigma
    between_stations = np.corrcoef(maps_db[0, :-1], maps_db[0, 1:])[0, 1]
    assert between_stations == pytest.approx(0, abs=0.06)


def test_shadowing_is_independent_by_default_and_has_no_seam_when_wrapped():
    assert np.corrcoef(shadowing_maps_db([[5, 5], [5, 5]]))[0, 1] == pytest.approx(0, abs=0.06)
    across_the_edge = [[5, 700], [13_995, 700]]
    maps_db = shadowing_maps_db(across_the_edge, shadowing_correlation_m=100, wrap_around=True)
    assert np.corrcoef(maps_db)[0, 1] == pytest.approx(np.exp(-0.1), abs=0.03)


def test_own_function_gives_the_loss_and_survives_pickling():
    scenario = load_scenario(
        "grid4",
        sites=[[0, 0]],
        users=[[100, 0], [0, 0]],
        function=lambda distance_m, frequency_ghz: 30 * np.log10(distance_m) + frequency_ghz,
    )
    copy = pickle.loads(pickle.dumps(scenario))
    assert copy == scenario
    np.testing.assert_allclose(drawn_loss_db(copy)[:, 0], [62.6, 32.6], atol=1e-3)


def test_own_function_in_a_file_is_part_of_the_fingerprint(write):
    path = write("own.toml", '[propagation]\nfunction = "loss.py:flat"')
    fingerprints = set()
    for level_db in (90, 100):
        write("loss.py", f"LEVEL = {level_db}\ndef flat(d, f):\n    return 0 * d + LEVEL\n")
        scenario = load_scenario(path)
        np.testing.assert_allclose(drawn_loss_db(scenario), level_db, atol=1e-3)
        fingerprints.add(scenario.fingerprint())
    assert len(fingerprints) == 2


def test_a_loss_matrix_is_used_as_it_is_in_any_form(write, tmp_path):
    matrix = np.array([[80.5, 120], [110, 95], [101, np.inf]])
    np.save(tmp_path / "loss.npy", matrix)
    csv = write("loss.csv", "user,North,South\n2,101,inf\n0,80.5,120\n1,110,95\n")
    frame = pd.DataFrame(matrix, columns=["North", "South"])
    for source in (matrix, matrix.tolist(), tmp_path / "loss.npy", csv, frame):
        scenario = load_scenario("grid49", loss_matrix_db=source)
        loss_db = drawn_loss_db(scenario).ravel()
        np.testing.assert_allclose(loss_db[:-1], matrix.ravel()[:-1], atol=1e-3)
        assert loss_db[-1] > 400
        assert (scenario.n_users, scenario.n_stations) == (3, 2)
    assert scenario.station_names == ("North", "South")
    assert scenario == load_scenario("grid49", loss_matrix_db=csv)


@pytest.mark.parametrize("preset", ["hex-city", "macro", "shared-band"])
def test_the_second_thread_of_large_networks_changes_no_gain(preset, monkeypatch):
    alone = draw_network(load_scenario(preset), 3)
    monkeypatch.setattr(links, "THREADED_MIN_LINKS", 1)
    together = draw_network(load_scenario(preset), 3)
    np.testing.assert_array_equal(together.gains, alone.gains)
    np.testing.assert_array_equal(together.leg_end_user, alone.leg_end_user)
