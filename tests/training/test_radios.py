"""Training with neighbours, power levels, incumbents, sectors, the downlink and files."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_baselines.training import load_model, read_card, train
from cellular_dsa_baselines.training.features import FEATURES, BatchFeatures

RADAR = {"position_m": [1000, 1000], "channels": [0, 1, 2, 3], "power_dbm": -50}
SHARED = dsa.load_scenario("grid4", n_channels=8, load_erlangs=6, incumbents=[RADAR])
EVERYTHING = SHARED.with_changes(link="downlink", sectors=3, power_levels_db=[0, -6])
FILES = dsa.load_scenario("grid4", n_channels=8, offered_mbps=10)


def briefly(algo):
    arguments = {"ppo" if algo in ("ippo", "mappo") else "sb3": {"num_envs": 16}}
    return {"algo": algo, "steps": 2048} | ({} if algo == "link-aware" else arguments)


def test_features_are_those_of_plain_numpy():
    scenario = dsa.load_scenario("grid9", load_erlangs=60, power_levels_db=[0, -6])
    envs = dsa.VectorEnv(scenario, 8, observe=("sensing", "neighbours", "clearance", "would_drop"))
    envs.reset(seed=0)
    for actions in np.random.default_rng(0).integers(40, size=(200, 8)):
        rows = envs.step(actions)[0]
    features = dict(
        zip(FEATURES, BatchFeatures(scenario, envs.layout, FEATURES)(rows), strict=True)
    )

    def part(name, *shape):
        return 32 * rows[:, envs.layout[name]].reshape(8, *shape)

    levels_db = np.array([0, -6])[:, None]
    margin_db = (part("snr", 1, 1) + levels_db - part("sensing", 1, 20) - 5).reshape(8, 40)
    spare_db = part("neighbour_headroom", 8, 1, 20) - part("neighbour_snr", 8, 1, 1) - levels_db
    spare_db = np.where(part("neighbour_busy", 8, 1, 20), spare_db, np.inf).min(axis=1)
    clearance_db = (part("clearance", 1, 20) - levels_db).reshape(8, 40)
    expected = {
        "would_drop": rows[:, envs.layout["would_drop"]],
        "clearance_danger": np.clip(1 - clearance_db / 5, 0, 2),
        "clearance_crowding": np.clip(1 - clearance_db / 25, 0, 1.2),
        "busy": np.tile(rows[:, envs.layout["busy"]], 2),
        "too_weak": margin_db < 0,
        "fragility": np.clip(1 - margin_db / 20, 0, 1),
        "danger": np.clip(1 - spare_db.reshape(8, 40) / 5, 0, 2),
        "crowding": np.clip(1 - spare_db.reshape(8, 40) / 25, 0, 1.2),
    }
    for name, values in expected.items():
        assert values.any()
        np.testing.assert_allclose(features[name], values, atol=1e-4, err_msg=name)
    assert abs(features["relative_outcomes"]).max(axis=1) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("algo", ["maskable-ppo", "ppo", "dqn", "ippo", "mappo"])
def test_every_algorithm_trains_with_every_block_and_radio(tmp_path, algo):
    agent = train(EVERYTHING, tmp_path, sensing=True, neighbours=True, **briefly(algo))
    result = dsa.simulate(EVERYTHING, agent, hours=1)
    assert set(result.needs) == {"sensing", "station_id", "neighbours", "incumbents"}
    assert agent.name == f"{algo}-sensing-neighbours"
    assert agent.weights["table"].shape[::2] == (12, 17)
    assert result.accepted > 0
    for changes, message in [
        ({"power_levels_db": [0]}, r"power_levels_db = \[0.0, -6.0\], not \[0.0\]"),
        ({"power_levels_db": [0, -3]}, "power_levels_db"),
        ({"n_neighbours": 4}, "8 neighbours, not 4"),
        ({"sectors": 1}, "12 stations, not 4"),
    ]:
        with pytest.raises(dsa.AgentError, match=message):
            dsa.simulate(EVERYTHING.with_changes(**changes), load_model(tmp_path))


def test_the_clearance_teaches_a_policy_to_avoid_drops(tmp_path):
    scenario = dsa.load_scenario("grid4", n_channels=8, load_erlangs=6)
    told, untold = (
        train(scenario, tmp_path / str(len(each)), algo="ippo", steps=150_000, observe=each)
        for each in ("clearance", ())
    )
    result = dsa.simulate(scenario, told, hours=100)
    assert (told.name, set(result.needs)) == ("ippo-clearance", {"clearance", "station_id"})
    assert result.dropping < 0.6 * dsa.simulate(scenario, untold, hours=100).dropping


def test_the_database_teaches_a_policy_to_spare_an_incumbent(tmp_path):
    told, untold = (
        train(SHARED, tmp_path / str(each), algo="ippo", steps=150_000, incumbents=each)
        for each in (None, False)
    )
    assert dsa.simulate(SHARED, told).harm < 0.05 < dsa.simulate(SHARED, untold).harm
    assert read_card(tmp_path / "None").curve[-1].harm < 0.05
    assert read_card(tmp_path / "False").command.endswith("--no-incumbents")


@pytest.mark.parametrize("algo", ["maskable-ppo", "dqn", "mappo", "link-aware"])
def test_a_curve_of_files_is_in_mbit_per_second(tmp_path, algo):
    agent = train(FILES, tmp_path, **briefly(algo))
    card = read_card(tmp_path)
    assert (card.offered_mbps, card.load_erlangs, card.curve[0].load) == (10, None, 10)
    assert "offered_mbps,blocking,dropping,retransmission" in (tmp_path / "curve.csv").read_text()
    assert dsa.simulate(FILES, agent, hours=0.1).carried_mbps > 5
