"""`train`: a scenario in, a model's folder out."""

import contextlib
import importlib
from collections.abc import Callable, Collection
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cellular_dsa_agents.link_aware import layout_digest
from cellular_dsa_baselines.folders import locked, write_text
from cellular_dsa_baselines.training.card import CARD, Card
from cellular_dsa_baselines.training.folder import ModelFolder, card_so_far
from cellular_dsa_baselines.training.learners import PACKAGES
from cellular_dsa_baselines.training.loading import load_model
from cellular_dsa_baselines.training.settings import ModelError, Settings, with_defaults
from cellular_dsa_env import PRESETS, Agent, Scenario, load_scenario, needs_extra


def train(
    scenario: Scenario | str | Path,
    out: str | Path,
    *,
    algo: str = "maskable-ppo",
    steps: int | None = None,
    seed: int = 0,
    observe: str | Collection[str] = (),
    sensing: bool = False,
    neighbours: bool = False,
    incumbents: bool | None = None,
    network: str | None = None,
    station_id: bool | None = None,
    drop_penalty: float | None = None,
    sb3: dict[str, Any] | None = None,
    ppo: dict[str, Any] | None = None,
    progress: Callable[[Card], None] | None = None,
) -> Agent:
    """Train an agent, or go on from the last checkpoint of the same run, and return it.

    Args:
        scenario: A scenario, a preset's name or a TOML file. Its load is where training starts.
        out: The model's folder. One that holds anything but this very run is refused.
        algo: `maskable-ppo`, `ppo`, `dqn`, `ippo`, `mappo` or `link-aware`.
        steps: Decisions to train on. The default grows with the number of stations.
        seed: Fixes the training. Its traffic is never that of a seed under 2**32.
        observe: Blocks of the observation to give it: `sensing`, `neighbours`, `clearance`, or any
            other that has a value for each channel.
        sensing: Short for observing `sensing`.
        neighbours: Short for observing `neighbours`.
        incumbents: Let it ask the database, and charge it for harm. By default, if there are any.
        network: `shared`, the default, `per-station` or `mlp`.
        station_id: Tell the network its station's number. By default, if the sites are fixed.
        drop_penalty: What a drop costs. Give it to keep both it and the load fixed.
        sb3: Arguments of SB3's algorithm to use instead of the tuned ones, and `num_envs`.
        ppo: The same for `ippo` and `mappo`.
        progress: Called with the model's card after each checkpoint.
    """
    scenario = load_scenario(scenario)
    blocks = [observe] if isinstance(observe, str) else list(observe)
    settings = with_defaults(
        scenario,
        algo,
        blocks + ["sensing"] * sensing + ["neighbours"] * neighbours,
        steps=steps,
        seed=seed,
        incumbents=incumbents,
        network=network,
        station_id=station_id,
        drop_penalty=drop_penalty,
        sb3=sb3,
        ppo=ppo,
    )
    # Whatever can be refused is refused here, before the folder is made.
    trainer = _trainer(scenario, settings)
    path, card = Path(out).expanduser(), _new_card(scenario, settings)
    with locked(path, CARD, ModelError):
        folder = ModelFolder(path, card_so_far(path, card), progress)
        if not folder.card.finished:
            if not folder.card.curve:
                folder.update_card()
                write_text(folder.path / "scenario.toml", scenario.to_toml())
            trainer.run(folder)
            _draw_curve(folder, scenario)
            folder.update_card(finished=True)
        return load_model(folder.path)


def _trainer(scenario: Scenario, settings: Settings) -> Any:
    learner = settings.learner
    module, _, name = learner.trainer.partition(":")
    with needs_extra(learner.extra) if learner.extra else contextlib.nullcontext():
        trainer = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return trainer(scenario, settings)


def _new_card(scenario: Scenario, settings: Settings) -> Card:
    name, layout_seed = scenario.name, scenario.layout_seed
    load: dict[str, Any] = {scenario.load_key: scenario.load}
    source = "scenario.toml"
    if name in PRESETS and scenario == load_scenario(name, **load):
        source = f"{name} --load {scenario.load:.15g}"
    options = settings.as_options()
    if settings.network and settings.incumbents != bool(scenario.sharing.incumbents):
        options += " --incumbents" if settings.incumbents else " --no-incumbents"
    layout = ""
    if not settings.learner.is_deep:
        layout = layout_digest(scenario, settings.seed)
        layout_seed = settings.seed if layout_seed is None else layout_seed
    packages = "cellular-dsa-env", *PACKAGES[settings.learner.extra]
    return Card(
        command=f"cellular-dsa train {source} {options}",
        settings=settings,
        scenario=name,
        scenario_fingerprint=scenario.fingerprint(),
        **load,
        layout_seed=layout_seed,
        layout=layout,
        versions={package: version(package) for package in packages},
    )


def _draw_curve(folder: ModelFolder, scenario: Scenario) -> None:
    from cellular_dsa_baselines.plots.style import save
    from cellular_dsa_baselines.training.curves import plot_learning_curves

    axes = plot_learning_curves({folder.card.settings.name: folder.card}, scenario)
    save(axes[0], folder.path / "curve.png")
