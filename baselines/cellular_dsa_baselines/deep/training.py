"""`train`: a scenario in, a model's folder out."""

import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_agents import LinkAware
from cellular_dsa_agents.link_aware import Weights, layout_digest
from cellular_dsa_baselines.deep.card import Card, Point
from cellular_dsa_baselines.deep.folder import Folder, opened
from cellular_dsa_baselines.deep.loading import load_model
from cellular_dsa_baselines.deep.settings import Settings, settle
from cellular_dsa_baselines.folders import write_text
from cellular_dsa_baselines.link_training import Round, train_link_aware
from cellular_dsa_env import PRESETS, Agent, Scenario, load_scenario, needs_extra

# Is told a round's steps so far, load, BP and DP, and the weights that it ended with
Report = Callable[[int, float, float, float, Weights], None]


def train(
    scenario: Scenario | str | Path,
    out: str | Path,
    *,
    algo: str = "maskable-ppo",
    steps: int | None = None,
    seed: int = 0,
    sensing: bool = False,
    network: str | None = None,
    station_id: bool | None = None,
    drop_penalty: float | None = None,
    sb3: dict[str, Any] | None = None,
    progress: Callable[[Card], None] | None = None,
) -> Agent:
    """Train an agent, or go on from the last checkpoint of the same run, and return it.

    Args:
        scenario: A scenario, a preset's name or a TOML file. Set the load that you hope to serve.
        out: The model's folder. One that holds anything but this very run is refused.
        algo: `maskable-ppo`, `ppo`, `dqn` or `link-aware`.
        steps: Decisions to train on. The default grows with the number of stations.
        seed: Fixes the training. Its traffic is never that of a seed under 2**32.
        sensing: Let the agent sense the interference on each channel.
        network: `shared`, the default, shares weights across channels. `mlp` is SB3's own.
        station_id: Tell the network its station's number. By default, if the sites are fixed.
        drop_penalty: What a drop costs the decision that caused it. By default 10.
        sb3: Arguments of SB3's algorithm to use instead of the tuned ones, and `num_envs`.
        progress: Called with the model's card after each checkpoint.
    """
    scenario = load_scenario(scenario)
    settings = settle(
        scenario,
        algo=algo,
        steps=steps,
        seed=seed,
        sensing=sensing,
        network=network,
        station_id=station_id,
        drop_penalty=drop_penalty,
        sb3=sb3,
    )
    # Whatever can be refused is refused here, before the folder is made.
    run, packages = _link_aware(scenario, settings), ["cellular-dsa-env"]
    if settings.algo != "link-aware":
        with needs_extra("sb3"):
            from cellular_dsa_baselines.deep.sb3_training import SB3Training
        run = SB3Training(scenario, settings).run
        packages += ["stable-baselines3", "sb3-contrib", "torch"]
    with opened(Path(out).expanduser(), _new_card(scenario, settings, packages)) as folder:
        if not folder.card.finished:
            folder.update_card()
            write_text(folder.path / "scenario.toml", scenario.to_toml())
            run(folder, _reporter(folder, progress))
            _draw_curve(folder, scenario)
            folder.update_card(finished=True)
        return load_model(folder.path)


def _link_aware(scenario: Scenario, settings: Settings) -> Callable[[Folder, Report], None]:
    def run(folder: Folder, report: Report) -> None:
        def on_round(done: Round) -> None:
            report(done.steps, done.load_erlangs, done.blocking, done.dropping, done.agent.weights)

        checkpoint = load_model(folder.path) if folder.card.curve else None
        assert isinstance(checkpoint, LinkAware | None)
        arguments = settings.model_dump(include={"sensing", "seed", "steps"})
        train_link_aware(scenario, **arguments, resume=checkpoint, on_round=on_round)

    return run


def _reporter(folder: Folder, progress: Callable[[Card], None] | None) -> Report:
    start_s = time.process_time() - folder.card.cpu_seconds

    def report(steps: int, load: float, blocking: float, dropping: float, weights: Weights) -> None:
        point = Point(
            steps=steps,
            cpu_seconds=round(time.process_time() - start_s, 2),
            load_erlangs=round(load, 3),
            blocking=round(np.nan_to_num(blocking), 6),
            dropping=round(np.nan_to_num(dropping), 6),
        )
        folder.add_round(point, weights)
        if progress is not None:
            progress(folder.card)

    return report


def _new_card(scenario: Scenario, settings: Settings, packages: Iterable[str]) -> Card:
    name, load, layout_seed = scenario.name, scenario.load_erlangs, scenario.layout_seed
    source = "scenario.toml"
    if name in PRESETS and scenario == load_scenario(name, load_erlangs=load):
        source = f"{name} --load {load:.15g}"
    layout = ""
    if settings.algo == "link-aware":
        layout = layout_digest(scenario, settings.seed)
        layout_seed = settings.seed if layout_seed is None else layout_seed
    return Card(
        command=f"cellular-dsa train {source} {settings.as_options()}",
        settings=settings,
        scenario=name,
        scenario_fingerprint=scenario.fingerprint(),
        load_erlangs=load,
        layout_seed=layout_seed,
        layout=layout,
        versions={package: version(package) for package in packages},
    )


def _draw_curve(folder: Folder, scenario: Scenario) -> None:
    from cellular_dsa_baselines.deep.curves import plot_learning_curves
    from cellular_dsa_baselines.plots.style import save

    axes = plot_learning_curves({folder.card.settings.name: folder.card}, scenario)
    save(axes[0], folder.path / "curve.png")
