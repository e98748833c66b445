"""`train`: a scenario in, a model's folder out."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cellular_dsa_agents import LinkAware
from cellular_dsa_agents.link_aware import layout_digest
from cellular_dsa_baselines.deep.card import CARD, Card
from cellular_dsa_baselines.deep.folder import ModelFolder, card_so_far
from cellular_dsa_baselines.deep.loading import load_model
from cellular_dsa_baselines.deep.settings import (
    SB3_ALGOS,
    TORCH_ALGOS,
    ModelError,
    Settings,
    with_defaults,
)
from cellular_dsa_baselines.folders import locked, write_text
from cellular_dsa_baselines.link_training import Round, train_link_aware
from cellular_dsa_env import PRESETS, Agent, Scenario, load_scenario, needs_extra


def train(
    scenario: Scenario | str | Path,
    out: str | Path,
    *,
    algo: str = "maskable-ppo",
    steps: int | None = None,
    seed: int = 0,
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
        sensing: Let the agent sense the interference on each channel.
        neighbours: Give it the caller's reports of other stations, and their headroom.
        incumbents: Let it ask the database, and charge it for harm. By default, if there are any.
        network: `shared`, the default, `per-station` or `mlp`.
        station_id: Tell the network its station's number. By default, if the sites are fixed.
        drop_penalty: What a drop costs. Give it to keep both it and the load fixed.
        sb3: Arguments of SB3's algorithm to use instead of the tuned ones, and `num_envs`.
        ppo: The same for `ippo` and `mappo`.
        progress: Called with the model's card after each checkpoint.
    """
    scenario = load_scenario(scenario)
    settings = with_defaults(
        scenario,
        algo=algo,
        steps=steps,
        seed=seed,
        sensing=sensing,
        neighbours=neighbours,
        incumbents=incumbents,
        network=network,
        station_id=station_id,
        drop_penalty=drop_penalty,
        sb3=sb3,
        ppo=ppo,
    )
    # Whatever can be refused is refused here, before the folder is made.
    run: Callable[[ModelFolder], None] = partial(_run_link_aware, scenario, settings)
    packages = ["cellular-dsa-env"]
    if settings.algo in TORCH_ALGOS:
        with needs_extra("torch"):
            from cellular_dsa_baselines.deep.ppo_training import PPOTraining
        run = PPOTraining(scenario, settings).run
        packages += ["torch"]
    elif settings.algo in SB3_ALGOS:
        with needs_extra("sb3"):
            from cellular_dsa_baselines.deep.sb3_training import SB3Training
        run = SB3Training(scenario, settings).run
        packages += ["stable-baselines3", "sb3-contrib", "torch"]
    path, card = Path(out).expanduser(), _new_card(scenario, settings, packages)
    with locked(path, CARD, ModelError):
        folder = ModelFolder(path, card_so_far(path, card), progress)
        if not folder.card.finished:
            folder.update_card()
            write_text(folder.path / "scenario.toml", scenario.to_toml())
            run(folder)
            _draw_curve(folder, scenario)
            folder.update_card(finished=True)
        return load_model(folder.path)


def _run_link_aware(scenario: Scenario, settings: Settings, folder: ModelFolder) -> None:
    def on_round(done: Round) -> None:
        folder.add_round(done.steps, [done.result], done.agent.weights)

    checkpoint = load_model(folder.path) if folder.card.curve else None
    assert isinstance(checkpoint, LinkAware | None)
    arguments = settings.model_dump(include={"sensing", "seed", "steps"})
    train_link_aware(scenario, **arguments, resume=checkpoint, on_round=on_round)


def _new_card(scenario: Scenario, settings: Settings, packages: Iterable[str]) -> Card:
    name, layout_seed = scenario.name, scenario.layout_seed
    load: dict[str, Any] = {scenario.load_key: scenario.load}
    source = "scenario.toml"
    if name in PRESETS and scenario == load_scenario(name, **load):
        source = f"{name} --load {scenario.load:.15g}"
    options = settings.as_options()
    if settings.network and settings.incumbents != bool(scenario.sharing.incumbents):
        options += " --incumbents" if settings.incumbents else " --no-incumbents"
    layout = ""
    if settings.algo == "link-aware":
        layout = layout_digest(scenario, settings.seed)
        layout_seed = settings.seed if layout_seed is None else layout_seed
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
    from cellular_dsa_baselines.deep.curves import plot_learning_curves
    from cellular_dsa_baselines.plots.style import save

    axes = plot_learning_curves({folder.card.settings.name: folder.card}, scenario)
    save(axes[0], folder.path / "curve.png")
