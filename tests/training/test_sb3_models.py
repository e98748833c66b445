import json
import platform
import zipfile

import numpy as np
import pytest

import cellular_dsa_baselines as baselines
import cellular_dsa_env as dsa

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")

ON_POLICY = {"n_steps": 8, "batch_size": 16, "n_epochs": 1}
OFF_POLICY = {"buffer_size": 100, "learning_starts": 8}
MODELS = {
    sb3.PPO: ON_POLICY,
    sb3.A2C: {},
    sb3.DQN: OFF_POLICY,
    contrib.QRDQN: OFF_POLICY | {"policy_kwargs": {"n_quantiles": 5}},
    contrib.MaskablePPO: ON_POLICY,
    contrib.RecurrentPPO: ON_POLICY | {"policy_kwargs": {"lstm_hidden_size": 8}},
}


def train(algorithm, folder, **options):
    from cellular_dsa_env.envs.sb3 import SB3VecEnv

    envs = sb3.common.vec_env.VecNormalize(
        SB3VecEnv("grid4", num_envs=2, observe="sensing", **options)
    )
    kind = "MlpLstmPolicy" if algorithm is contrib.RecurrentPPO else "MlpPolicy"
    model = algorithm(
        "MultiInputPolicy" if options else kind, envs, seed=0, device="cpu", **MODELS[algorithm]
    ).learn(32)
    model.save(folder / "model")
    envs.save(folder / "scaling.pkl")
    return model


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [*((each, {}) for each in MODELS), (sb3.PPO, {"dict_observations": True})],
)
def test_a_model_and_its_file_choose_what_predict_chooses(algorithm, options, tmp_path):
    model, expected, state = train(algorithm, tmp_path, **options), [], None
    env = dsa.SingleAgentEnv("grid4", observe="sensing", **options)
    row, info = env.reset(seed=3)
    for _ in range(100):
        masks = {"action_masks": info["action_mask"]} if algorithm is contrib.MaskablePPO else {}
        row = model.get_vec_normalize_env().normalize_obs(row)
        action, state = model.predict(row, state, deterministic=True, **masks)
        row, *_, info = env.step(int(action))
        expected.append(int(action))

    assert len(set(expected)) > 1
    for given in ([model], [tmp_path / "model.zip", tmp_path / "scaling.pkl"]):
        policy, envs = baselines.sb3_policy(*given), dsa.VectorEnv("grid4", 1, observe="sensing")
        envs.reset(seed=3)
        for action in expected:
            assert envs.act(policy) == [action]
            envs.step([action])
        assert "sensing" in policy.needs


def test_a_model_that_does_not_fit_is_told_what_would(tmp_path):
    model = train(sb3.PPO, tmp_path)
    with pytest.raises(dsa.AgentError, match=r"observes \d+ numbers.*as in observe=\['sensing'\]"):
        dsa.simulate("grid4", baselines.sb3_policy(model, observe=()))
    with pytest.raises(dsa.AgentError, match="has 37 actions, but grid9 has 21"):
        dsa.simulate("grid9", baselines.sb3_policy(model))
    with pytest.raises(dsa.AgentError, match="trained on normalised observations"):
        baselines.sb3_policy(tmp_path / "model")
    with pytest.raises(dsa.AgentError, match="is not a model that SB3 can load"):
        baselines.sb3_policy(tmp_path / "scaling.pkl")
    model.policy.action_net.bias.data[3] = np.nan
    with pytest.raises(dsa.AgentError, match="NaN"):
        dsa.simulate("grid4", baselines.sb3_policy(model), hours=0.1)


def test_the_command_loads_a_model_only_with_trust(command, tmp_path):
    policy = baselines.sb3_policy(train(contrib.MaskablePPO, tmp_path), deterministic=False)
    agent = f"{tmp_path}/model.zip,vec_normalize={tmp_path}/scaling.pkl,deterministic=false"
    line = f"compare grid4 --agent m={agent} --hours 0.2 --seeds 2 --workers 1 --json"
    code, _, errors = command(line)
    assert (code, "give --trust" in errors) == (1, True)
    expected = baselines.compare("grid4", policy, hours=0.2, seeds=2, workers=1).summary["mean"]
    for _ in range(2):
        _, output, _ = command(f"{line} --trust --out {tmp_path}/study")
        assert [row["mean"] for row in json.loads(output)["summary"]] == list(expected)


def test_a_saved_model_refuses_other_levels_of_power(tmp_path):
    scenario = dsa.load_scenario("grid4", power_levels_db=[0, -6])
    sb3.PPO("MlpPolicy", dsa.SingleAgentEnv(scenario), device="cpu").save(tmp_path / "model")
    policy = baselines.sb3_policy(tmp_path / "model.zip")
    assert dsa.simulate(scenario, policy, max_cycles=5).offered == 5
    with pytest.raises(dsa.AgentError, match=r"power_levels_db = \[0.0, -6.0\], not \[0.0, -3.0"):
        dsa.simulate(scenario.with_changes(power_levels_db=[0, -3]), policy, max_cycles=5)


@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.DQN])
@pytest.mark.parametrize("has_new_normaliser", [False, True])
def test_a_model_loaded_with_a_new_env_is_not_run_without_its_normalisation(
    algorithm, has_new_normaliser, tmp_path
):
    from cellular_dsa_env.envs.sb3 import SB3VecEnv

    model = train(algorithm, tmp_path)
    envs = SB3VecEnv("grid4", num_envs=2, observe="sensing")
    envs = sb3.common.vec_env.VecNormalize(envs) if has_new_normaliser else envs
    loaded = algorithm.load(tmp_path / "model", env=envs)
    with pytest.raises(dsa.AgentError, match="give vec_normalize"):
        baselines.sb3_policy(loaded)
    policies = baselines.sb3_policy(model), baselines.sb3_policy(loaded, tmp_path / "scaling.pkl")
    first, again = (dsa.simulate("grid4", policy, hours=0.2) for policy in policies)
    assert np.array_equal(first.by_station.counts, again.by_station.counts)


def saved_by_another_python(folder, **options):
    model = sb3.PPO("MlpPolicy", dsa.SingleAgentEnv("grid4"), device="cpu", **options)
    model.save(folder / "new.zip")
    with (
        zipfile.ZipFile(folder / "new.zip") as new,
        zipfile.ZipFile(folder / "old.zip", "w") as old,
    ):
        for name in new.namelist():
            data = new.read(name)
            if name == "system_info.txt":
                data = data.replace(platform.python_version().encode(), b"3.11.7")
            old.writestr(name, data)
    return folder / "old.zip"


def test_a_model_of_another_python_runs_without_loading_its_schedule(tmp_path):
    class Schedule:
        def __call__(self, progress):
            return 1e-3

        def __reduce__(self):
            return (lambda: pytest.fail("foreign code ran")), ()

    policy = baselines.sb3_policy(saved_by_another_python(tmp_path, learning_rate=Schedule()))
    assert dsa.simulate("grid4", policy, hours=0.2).offered


def test_a_model_whose_network_is_another_pythons_code_is_refused(tmp_path):
    class Own(sb3.common.torch_layers.FlattenExtractor):
        def forward(self, rows):
            return rows

    path = saved_by_another_python(tmp_path, policy_kwargs={"features_extractor_class": Own})
    with pytest.raises(dsa.AgentError, match=r"policy_kwargs holds code that only Python 3\.11\.7"):
        baselines.sb3_policy(path)
