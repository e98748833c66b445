"""Opening models: the samples of format 1, damaged ones, and those that the package ships."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_baselines import compare
from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_baselines.training import ModelError, load_model, train

SAMPLES = Path(__file__).parent / "format_1"
SCENARIO = dsa.load_scenario("grid4", n_channels=8, load_erlangs=8, layout_seed=0)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES / "maskable-ppo", tmp_path / "model")


@pytest.mark.parametrize("name", ["maskable-ppo", "maskable-ppo-mlp", "link-aware"])
def test_a_stored_model_still_beats_random(name):
    agents = {"model": str(SAMPLES / name), "random": "random"}
    runs = compare(SCENARIO, agents, seeds=1, hours=24, workers=1).runs.set_index("agent")
    assert load_model(SAMPLES / name).name == name
    assert runs.dropping["model"] < 0.7 * runs.dropping["random"]


@pytest.mark.parametrize(
    ("name", "counts"),
    [("maskable-ppo", (1101, 229)), ("maskable-ppo-mlp", (915, 226)), ("link-aware", (993, 206))],
)
def test_a_stored_model_gives_the_counts_of_its_own_release(name, counts):
    result = dsa.simulate(SCENARIO, load_model(SAMPLES / name), hours=24)
    assert (result.blocked, result.dropped) == counts


def test_a_model_of_format_2_keeps_its_blocks_and_its_counts():
    folder = SAMPLES.with_name("format_2") / "ippo-sensing-neighbours"
    result = dsa.simulate("grid9", load_model(folder), hours=24)
    assert result.needs == ("sensing", "station_id", "neighbours")
    assert (result.agents[0].name, result.blocked, result.dropped) == (folder.name, 408, 12)


def test_a_first_releases_run_is_known_as_finished_and_is_unharmed_by_a_try_to_resume(folder):
    scenario = dsa.load_scenario("grid4", n_channels=8, load_erlangs=8)
    assert train(scenario, folder, steps=200_000, drop_penalty=10).name == "maskable-ppo"
    card = folder / "model.json"
    card.write_text(before := card.read_text().replace('"finished": true', '"finished": false'))
    with pytest.raises(ModelError, match="cannot resume"):
        train(scenario, folder, steps=200_000, drop_penalty=10)
    assert card.read_text() == before
    assert load_model(folder).name == "maskable-ppo (unfinished)"


def test_the_other_names_of_the_package_lead_to_the_same_training():
    from cellular_dsa_baselines.deep.curves import plot_learning_curves

    from cellular_dsa_baselines import deep, link_training, training

    assert (deep.train, link_training.train_link_aware) == (train, training.train_link_aware)
    card = deep.read_card(SAMPLES / "maskable-ppo")
    blocking, _ = plot_learning_curves({"model": card}, SCENARIO)
    assert list(blocking.lines[0].get_ydata()) == [each.blocking for each in card.curve]


@pytest.mark.parametrize("name", ["mappo", "dqn", "link-aware-sensing"])
def test_a_learners_name_is_answered_with_the_command_that_trains_it(name):
    options = name.replace("-sensing", " --sensing")
    with pytest.raises(dsa.AgentError, match=f"train SCENARIO --algo {options} --out"):
        load_agent(name)


def test_running_a_model_needs_no_torch():
    code = (
        "import sys; sys.modules['torch'] = None\n"
        "from cellular_dsa_baselines.cli import main; main()"
    )
    options = [
        "run",
        "grid4",
        "--set",
        "n_channels=8",
        "--agent",
        SAMPLES / "maskable-ppo",
        "--json",
    ]
    printed = subprocess.run(
        [sys.executable, "-c", code, *options], capture_output=True, check=True
    )
    assert json.loads(printed.stdout)["needs"] == ["station_id"]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("maskable-ppo", {"n_channels": 9}, "trained with 8 channels, not 9"),
        ("maskable-ppo", {"power_levels_db": [0, -6]}, "trained with power_levels_db"),
        ("maskable-ppo-mlp", {"rows": 3}, "trained with 4 stations, not 6"),
        ("maskable-ppo", {"rows": 1, "columns": 4}, "stations in other places"),
        ("link-aware", {"layout_seed": 1}, "layout_seed=0"),
    ],
)
def test_a_model_refuses_a_scenario_that_it_does_not_fit(name, changes, message):
    with pytest.raises(dsa.AgentError, match=message):
        dsa.simulate(SCENARIO.with_changes(**changes), load_model(SAMPLES / name))


def test_other_loads_users_and_spacings_fit(folder):
    scenario = SCENARIO.with_changes(load_erlangs=3, layout_seed=7, n_users=50, spacing_m=1500)
    model, random = (dsa.simulate(scenario, a) for a in (load_model(folder), load_agent("random")))
    assert model.blocked + model.dropped < 0.7 * (random.blocked + random.dropped)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 9', "format_version 9, but this release"),
        ('"format_version": 1,', "", "no format_version"),
        ('"curve": [', '"curve": ', "not valid JSON"),
        ('"shared"', '"mlp"', "feature_weight has the shape"),
        ('"shared"', "null", "does not belong to its model.json"),
        ('"sensing": false', '"sensing": true', "feature_weight has the shape"),
        ('"algo": "maskable-ppo"', '"algo": "sac"', "settings.algo should be"),
    ],
)
def test_a_damaged_card_is_refused(folder, old, new, message):
    card = folder / "model.json"
    card.write_text(card.read_text().replace(old, new))
    with pytest.raises(ModelError, match=message):
        load_model(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[:, 1:], "table has the shape"),
        (lambda table: table * np.nan, "table must hold finite"),
        (lambda table: table.astype(object), "not an archive of plain arrays"),
    ],
)
def test_damaged_weights_are_refused(folder, change, message):
    weights = load_model(folder).weights
    np.savez(folder / "weights.npz", **weights | {"table": change(weights["table"])})
    with pytest.raises(ModelError, match=message):
        load_model(folder)


def test_a_cut_or_missing_file_is_named(folder):
    weights = folder / "weights.npz"
    weights.write_bytes(weights.read_bytes()[:500])
    with pytest.raises(ModelError, match=r"weights\.npz: this is not an archive"):
        load_model(folder)
    with pytest.raises(ModelError, match=r"it has no model\.json"):
        load_model(folder.parent)


def test_a_policy_can_be_sampled(folder):
    with np.load(folder / "weights.npz") as stored:
        weights = {name: 0 * array for name, array in stored.items()}
    weights["knots"], weights["sites"] = (load_model(folder).weights[n] for n in ("knots", "sites"))
    weights["table"][..., -1] = np.log(2)  # against 1 for each of the 8 channels
    np.savez(folder / "weights.npz", **weights)
    idle = SCENARIO.with_changes(load_erlangs=0.05)
    greedy, sampled = (
        dsa.simulate(idle, load_agent(f"{folder},greedy={value}"), max_cycles=5000)
        for value in ("true", "false")
    )
    assert greedy.blocked_by_cause["refused"] == 5000
    assert sampled.blocked_by_cause["refused"] == pytest.approx(1000, rel=0.1)
