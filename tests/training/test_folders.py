"""Resuming, and the folders and settings that `train` refuses."""

import subprocess
import sys

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_baselines.training import ModelError, load_model, read_card, train

LINK_AWARE = {"algo": "link-aware", "steps": 20_000}
MAIN = "from cellular_dsa_baselines.cli import main; main()"


def stop(card):
    raise KeyboardInterrupt


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    train("grid4", folder, **LINK_AWARE)
    return folder


def test_link_aware_killed_and_resumed_without_torch_ends_as_an_unbroken_run(tmp_path, finished):
    code = f"import sys; sys.modules['torch'] = None; {MAIN}"
    options = ["train", "grid4", "--algo", "link-aware", "--steps", "20000", "--out", tmp_path]
    with subprocess.Popen(
        [sys.executable, "-c", code, *options], stderr=subprocess.PIPE
    ) as process:
        line = process.stderr.readline()
        process.kill()
    assert b"500 steps" in line
    assert load_model(tmp_path).name == "link-aware (unfinished)"
    resumed = train("grid4", tmp_path, **LINK_AWARE)
    assert resumed.name == "link-aware"
    assert np.array_equal(resumed.weights["scores"], load_model(finished).weights["scores"])


@pytest.mark.parametrize(
    "arguments",
    [
        {"algo": "maskable-ppo", "sb3": {"num_envs": 64}},
        {"algo": "dqn", "sb3": {"num_envs": 64, "batch_size": 64}},
        {"algo": "mappo", "ppo": {"num_envs": 64}},
    ],
)
def test_a_network_resumes_from_its_checkpoint(tmp_path, arguments):
    arguments = arguments | {"steps": 36_000}
    with pytest.raises(KeyboardInterrupt):
        train("grid4", tmp_path, **arguments, progress=stop)
    [checkpoint], before = read_card(tmp_path).curve, load_model(tmp_path).weights["table"]
    after = train("grid4", tmp_path, **arguments).weights["table"]
    first, last = read_card(tmp_path).curve
    assert first == checkpoint
    assert 36_000 <= last.steps <= 41_000
    assert last.cpu_seconds > first.cpu_seconds
    assert not np.array_equal(before, after)
    assert np.corrcoef(before[..., :-1].ravel(), after[..., :-1].ravel())[0, 1] > 0.9


def test_ippo_killed_and_resumed_needs_no_sb3_and_keeps_its_optimiser(tmp_path, monkeypatch):
    for module in ("stable_baselines3", "sb3_contrib"):
        monkeypatch.setitem(sys.modules, module, None)
    arguments = {"algo": "ippo", "steps": 36_000, "drop_penalty": 10}
    with pytest.raises(KeyboardInterrupt):
        train("grid4", tmp_path, **arguments, progress=stop)
    train("grid4", tmp_path, **arguments)
    with np.load(tmp_path / "learner.npz") as learner:
        assert learner["actor.by_station.step"] == learner["steps"] / 2048 == 20
    assert {(each.load, each.drop_penalty) for each in read_card(tmp_path).curve} == {(24.48, 10)}


@pytest.mark.parametrize(("algo", "name"), [("maskable-ppo", "sb3.zip"), ("ippo", "learner.npz")])
def test_a_broken_checkpoint_is_named(tmp_path, algo, name):
    with pytest.raises(KeyboardInterrupt):
        train("grid4", tmp_path, algo=algo, steps=36_000, progress=stop)
    (tmp_path / name).write_bytes(b"half a file")
    with pytest.raises(ModelError, match=f"cannot resume from .*{name}"):
        train("grid4", tmp_path, algo=algo, steps=36_000)


def test_a_finished_run_is_not_trained_again(finished):
    before = contents(finished)
    train("grid4", finished, **read_card(finished).settings.model_dump(), progress=stop)
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("overrides", "settings", "message"),
    [
        ({}, {"seed": 1}, "seed 0, not 1"),
        ({}, {"steps": 30_000}, "steps 20000, not 30000"),
        ({}, {"algo": "ppo"}, "algo 'link-aware', not 'ppo'"),
        ({"load_erlangs": 30}, {}, "load_erlangs 24.48, not 30"),
        ({"shadowing_db": 5}, {}, "other scenario settings"),
    ],
)
def test_another_run_is_refused_and_changes_nothing(finished, overrides, settings, message):
    before = contents(finished)
    with pytest.raises(ModelError, match=message):
        train(dsa.load_scenario("grid4", **overrides), finished, **LINK_AWARE | settings)
    assert contents(finished) == before


def test_a_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "weights.npz").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        train("grid4", tmp_path, **LINK_AWARE)
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(ModelError, match="not a model's card"):
        train("grid4", tmp_path, **LINK_AWARE)
    assert contents(tmp_path) == {"weights.npz": b"mine", "model.json": b"{}"}


def test_a_folder_in_use_is_refused(tmp_path):
    with pytest.raises(ModelError, match="in use by another process"):
        train(
            "grid4",
            tmp_path,
            **LINK_AWARE,
            progress=lambda _: train("grid4", tmp_path, **LINK_AWARE),
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algo": "sac"}, "algo should be one of maskable-ppo, .*, link-aware, not 'sac'"),
        ({"network": "cnn"}, "network should be 'shared', 'per-station' or 'mlp'"),
        ({"steps": 0}, "steps should be greater than or equal to 1"),
        ({"seed": -1}, "seed should be greater than or equal to 0"),
        ({"drop_penalty": float("nan")}, "drop_penalty should be a finite number"),
        ({"algo": "link-aware", "network": "mlp"}, "network is a setting of .* not of link-aware"),
        ({"algo": "link-aware", "neighbours": True}, "link-aware cannot observe 'neighbours'"),
        ({"observe": "clearence"}, "did you mean 'clearance'"),
        ({"observe": "topology"}, "cannot observe 'topology'; it can observe sensing, "),
        ({"observe": "station_id", "station_id": False}, "both observed and turned off"),
        ({"algo": "ippo", "sb3": {"gamma": 0.5}}, "sb3 is a setting of .* not of ippo"),
        ({"algo": "ippo", "ppo": {"gama": 0.5}}, "no argument 'gama'; did you mean 'gamma'"),
        ({"algo": "ippo", "ppo": {"gamma": 2}}, "gamma should be less than or equal to 1"),
        ({"network": "per-station", "station_id": False}, "per-station network needs station_id"),
        ({"sb3": {"gama": 0.5}}, "no argument 'gama'; did you mean 'gamma'"),
        ({"sb3": {"gamma": 2}}, "gamma must be a number from 0 to 1"),
        ({"sb3": {"n_epochs": 0}}, "n_epochs must be a whole number, 1 or more"),
        ({"sb3": {"learning_rate": "fast"}}, "sb3.learning_rate should be a valid number"),
        ({"sb3": {"batch_size": 1}}, "batch_size must be a whole number, 2 or more"),
        ({"sb3": {"num_envs": 0}}, "num_envs must be a whole number"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        train("grid4", tmp_path / "model", **settings)
    assert not (tmp_path / "model").exists()


def test_no_traffic_is_refused(tmp_path):
    with pytest.raises(ModelError, match="a load above 0"):
        train(dsa.load_scenario("grid4", load_erlangs=0), tmp_path)


def test_stations_on_random_sites_are_not_numbered(tmp_path):
    scenario = dsa.load_scenario("grid4", layout={"kind": "random", "n_stations": 5})
    with pytest.raises(ModelError, match="set layout_seed"):
        train(scenario, tmp_path, station_id=True)
    agent = train(scenario, tmp_path, steps=1, sb3={"num_envs": 16, "n_steps": 8})
    assert dsa.simulate("grid49", agent, hours=0.1).needs == ()


@pytest.mark.parametrize(
    "options",
    [
        "--algo link-aware --steps 2000 --seed 2 --sensing --load 20",
        "--algo ppo --steps 1 --no-station-id --sb3 num_envs=4 --sb3 n_steps=8 --set n_channels=9",
        "--algo mappo --steps 1 --observe clearance --network per-station --ppo num_envs=4",
    ],
)
def test_the_printed_and_stored_commands_work(tmp_path, monkeypatch, command, options):
    def output_of(line):
        code, output, errors = command(line.removeprefix("cellular-dsa "))
        assert code == 0, errors
        return output

    monkeypatch.chdir(tmp_path)
    printed = output_of(f"train grid4 {options} --out 'my model'")
    card = read_card("my model")
    assert f"{card.settings.name} on grid4" in output_of(printed.partition("Run it with: ")[2])
    monkeypatch.chdir("my model")
    output_of(f"{card.command} --out again")
    first, again = load_model(".").weights, load_model("again").weights
    assert all(np.array_equal(first[name], again[name]) for name in first)


def test_a_training_without_a_drop_still_ends_with_its_curve(tmp_path):
    scenario = dsa.load_scenario("grid4", drop_sinr_db=-100)
    assert train(scenario, tmp_path, algo="link-aware", steps=200).name == "link-aware"
    assert {point.dropping for point in read_card(tmp_path).curve} == {0}
    assert (tmp_path / "curve.png").exists()
