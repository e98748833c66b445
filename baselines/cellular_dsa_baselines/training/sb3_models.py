"""A model of Stable-Baselines3 or sb3-contrib, as a `Policy`."""

import base64
import copy
import itertools
import json
import pickle
import re
import zipfile
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from cellular_dsa_baselines.bytecode import holds_foreign_code
from cellular_dsa_env import (
    BLOCKS,
    AgentError,
    Batch,
    ObservationLayout,
    Policy,
    Scenario,
    needs_extra,
)

with needs_extra("sb3"):
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file
    from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
    from stable_baselines3.common.vec_env import VecNormalize

SAVED = ("policy", "observation_space", "action_space", "_last_obs", "_last_original_obs")
MASK, FLAT = "action_mask", ""  # the keys of a mask in a dict, and of a row that is in none

Scaling = dict[str, tuple[Any, Any, float]]  # by key, the mean, the deviation and the limit


def sb3_policy(
    model: Any,
    vec_normalize: Any = None,
    *,
    observe: str | Collection[str] | None = None,
    deterministic: bool = True,
    masked: bool | None = None,
    name: str | None = None,
) -> Policy:
    """Copy the policy of a PPO, MaskablePPO, RecurrentPPO, A2C, TRPO, DQN or QR-DQN model.

    Args:
        model: The model, or its `.zip` file. That holds pickles, which can run any code.
        vec_normalize: Its `VecNormalize`, or the file of that. By default, that of the model's env.
        observe: The blocks that its env observed. By default, those that the env's space names.
        deterministic: Take the best action. Otherwise draw one, as the model did in training.
        masked: Choose only among the allowed actions. By default, only if it was trained so.
        name: What tables call it. By default the name of its file, or of its algorithm.
    """
    if isinstance(model, str | Path):
        name, saved = name or Path(model).stem, _read_model(Path(model).expanduser())
    elif all(hasattr(model, part) for part in SAVED):
        name, saved = name or type(model).__name__, {part: getattr(model, part) for part in SAVED}
        vec_normalize = vec_normalize or model.get_vec_normalize_env()
    else:
        raise AgentError(f"{model!r:.60} is neither a model of SB3 nor the path of one")
    boxes, actions = _by_key(saved["observation_space"]), saved["action_space"]
    space, *others = [box for key, box in boxes.items() if key != MASK]
    if others or not (isinstance(space, spaces.Box) and isinstance(actions, spaces.Discrete)):
        raise AgentError(f"{name} must take an env's own observations, and choose one action")
    if masked is None:
        masked = "Maskable" in str(type(saved["policy"]).__mro__)
    scaling = _read_scaling(name, vec_normalize, boxes, saved)
    actor = _Actor(name, saved["policy"], list(boxes), scaling, deterministic, masked)
    observe = getattr(space, "blocks", ()) if observe is None else observe
    policy = _ModelPolicy(actor, observe, name=name, memory=actor.memory, memory_per="run")
    policy.sizes = space.low.size, int(actions.n)
    policy.power_levels_db = getattr(space, "power_levels_db", None)
    return policy


class _ModelPolicy(Policy):
    sizes: tuple[int, int]  # of an observation, and of the actions
    power_levels_db: tuple[float, ...] | None  # unknown if a wrapper replaced the env's space

    def check_fit(self, scenario: Scenario, seed: int) -> None:
        size, n_actions = self.sizes
        layout = ObservationLayout(scenario, set(self.observe).intersection(BLOCKS))
        if layout.n_actions != n_actions:
            raise AgentError(
                f"{self.name} has {n_actions} actions, but {scenario.name} has {layout.n_actions}: "
                "it was trained with other channels or levels of power"
            )
        trained, given = self.power_levels_db, tuple(scenario.radio.power_levels_db)
        if trained is not None and trained != given:
            raise AgentError(
                f"{self.name} was trained with power_levels_db = {[*trained]}, not {[*given]}"
            )
        if layout.size != size:
            every = (c for n in range(len(BLOCKS) + 1) for c in itertools.combinations(BLOCKS, n))
            fits = [f"observe={[*c]}" for c in every if ObservationLayout(scenario, c).size == size]
            advice = f"give its env's blocks, as in {' or '.join(fits[:3])}"
            raise AgentError(
                f"{self.name} observes {size} numbers, but observe={list(self.observe)} makes "
                f"{layout.size} on {scenario.name}: {advice if fits else 'no blocks would fit'}"
            )


class _Actor:
    """The layers that lead to an action, without the critic and without `predict`'s checks."""

    def __init__(
        self,
        name: str,
        policy: Any,
        keys: list[str],
        scaling: Scaling,
        deterministic: bool,
        masked: bool,
    ) -> None:
        self.scaling, self.deterministic, self.masked = scaling, deterministic, masked
        self.keys = keys
        self.shape: tuple[int, ...] = ()  # of the quantiles of QR-DQN
        if hasattr(policy, "action_net") and hasattr(policy, "mlp_extractor"):
            first = [policy.pi_features_extractor, getattr(policy, "lstm_actor", None)]
            head = torch.nn.Sequential(policy.mlp_extractor, policy.action_net)
        elif not deterministic:
            raise AgentError(f"{name} has values and no probabilities, so it is deterministic")
        elif hasattr(policy, "q_net"):
            first, head = [policy.q_net.features_extractor, None], policy.q_net.q_net
        elif hasattr(policy, "quantile_net"):
            first = [policy.quantile_net.features_extractor, None]
            head, self.shape = policy.quantile_net.quantile_net, (policy.n_quantiles,)
        else:
            raise AgentError(f"{name} is of an unknown kind: wrap its network in Policy yourself")
        parts: list[Any] = [
            part and copy.deepcopy(part).cpu().eval().requires_grad_(False)
            for part in (*first, head)
        ]
        self.features, self.lstm, self.head = parts[0], parts[1], _steps(parts[2])
        self.is_flat = type(self.features) is FlattenExtractor
        self.memory = self.lstm and (2, self.lstm.num_layers, self.lstm.hidden_size)

    def __call__(self, batch: Batch) -> Any:
        arrays: Any = {key: batch.masks if key == MASK else batch.observations for key in self.keys}
        for key, (mean, deviation, limit) in self.scaling.items():
            arrays[key] = ((arrays[key] - mean) / deviation).clip(-limit, limit)
        tensors = {
            key: torch.from_numpy(np.asarray(each, np.float32)) for key, each in arrays.items()
        }
        with torch.inference_mode():
            features = tensors[FLAT] if self.is_flat else self.features(tensors.get(FLAT, tensors))
            if self.lstm is not None:
                hidden, cell = torch.from_numpy(batch.memory).permute(1, 2, 0, 3).contiguous()
                outputs, state = self.lstm(features[None], (hidden, cell))
                features, batch.memory = outputs[0], torch.stack(state).permute(2, 0, 1, 3)
            for step in self.head:
                features = step(features)
        scores = features.numpy()
        if self.shape:
            scores = scores.reshape(len(batch), *self.shape, -1).mean(axis=1)
        if not self.masked:
            batch.masks = np.ones_like(batch.masks)
        if not self.deterministic:
            return batch.sample(scores)
        actions = np.where(batch.masks, scores, -np.inf).argmax(axis=1)
        if np.isnan(scores.sum()):  # argmax would hide a network that has diverged
            return np.where(np.isnan(scores).any(axis=1), np.nan, actions)
        return actions


def _steps(module: Any) -> list[Callable[[Any], Any]]:
    """Flatten a module into its steps. With so few rows, calls of nested modules cost much."""
    if type(module) is torch.nn.Sequential:
        return [step for layer in module for step in _steps(layer)]
    if type(module) is MlpExtractor:
        return _steps(module.policy_net)
    if type(module) is torch.nn.Linear and not module._forward_pre_hooks:
        return [partial(torch.nn.functional.linear, weight=module.weight, bias=module.bias)]
    return [getattr(module, "forward_actor", module)]


def _read_model(path: Path) -> dict[str, Any]:
    """Read what `SAVED` names, for any algorithm: the file says which class its policy has."""
    path = path if path.exists() else path.with_name(f"{path.name}.zip")  # as `save` names it
    try:
        with path.open("rb") as file:
            saved: Any = load_from_zip_file(file, custom_objects=_left_out(path), device="cpu")
        data, weights, _ = saved
        both_spaces = data["observation_space"], data["action_space"]
        with torch.random.fork_rng([]):
            policy = data["policy_class"](*both_spaces, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except (ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile) as error:
        raise AgentError(f"{path} is not a model that SB3 can load: {error!r:.200}") from error
    return {**data, "policy": policy}


def _left_out(path: Path) -> dict[str, Any]:
    """Give None for each part that holds another Python's code, such as a schedule of training."""
    with zipfile.ZipFile(path) as archive:
        parts, system = json.loads(archive.read("data")), archive.read("system_info.txt").decode()
    python = "".join(re.findall(r"Python: (\S+)", system))
    foreign = {
        name: None
        for name, part in parts.items()
        if isinstance(part, dict)
        if holds_foreign_code(base64.b64decode(part.get(":serialized:", "")), python)
    }
    for name in foreign.keys() & {"policy_class", "policy_kwargs", *SAVED}:
        raise ValueError(
            f"its {name} holds code that only Python {python} can run. "
            "Load it yourself with custom_objects, and pass the model"
        )
    return foreign


def _by_key(value: Any) -> Mapping[str, Any]:
    return dict(value) if isinstance(value, Mapping) else {FLAT: value}


def _check_unscaled(name: str, boxes: Mapping[str, Any], saved: Mapping[str, Any]) -> None:
    """Refuse a model that was, or may have been, trained on normalised observations."""
    advice = "give vec_normalize, the file that VecNormalize.save wrote"
    if saved.get("_last_obs") is not None:
        for key, rows in _by_key(saved["_last_obs"]).items():
            if ((rows < boxes[key].low) | (rows > boxes[key].high)).any():
                raise AgentError(f"{name} was trained on normalised observations: {advice}")
    elif saved.get("_last_original_obs") is not None:  # VecNormalize sets it, and so does DQN
        raise AgentError(
            f"{name} was given a new env, which hides whether it was trained on normalised "
            f"observations: give the path of its file instead or, if it was, {advice}"
        )


def _read_scaling(
    name: str, given: Any, boxes: Mapping[str, Any], saved: Mapping[str, Any]
) -> Scaling:
    """Find how the observations were normalised in training."""
    if given is None:
        _check_unscaled(name, boxes, saved)
        return {}
    normaliser = given
    if isinstance(given, str | Path):
        try:
            normaliser = pickle.loads(Path(given).expanduser().read_bytes())
        except pickle.UnpicklingError, EOFError:
            normaliser = None
    if not isinstance(normaliser, VecNormalize):
        raise AgentError(f"{given!s:.200} is not a VecNormalize")
    if not normaliser.norm_obs:
        return {}
    if all(moments.count < 1 for moments in _by_key(normaliser.obs_rms).values()):
        _check_unscaled(name, boxes, saved)  # a new VecNormalize knows nothing of the training
    scaling = {}
    for key, moments in _by_key(normaliser.obs_rms).items():
        if key not in boxes or moments.mean.shape != boxes[key].shape:
            raise AgentError(f"this VecNormalize is of other observations than those of {name}")
        deviation = np.sqrt(moments.var + normaliser.epsilon)
        scaling[key] = moments.mean.copy(), deviation, normaliser.clip_obs
    return scaling
